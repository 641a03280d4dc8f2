"""A Spark application that runs the jobs it is sent, one task a host.

Each task does a small real computation, and then waits on its host for as long as that many
operations would take at full size. A seed gives every arm of a round the same luck.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import sys
from collections.abc import Callable, Iterator

import msgspec
import numpy as np
from pyspark import RDD, SparkContext, TaskContext
from pyspark.sql import SparkSession
from pyspark.traceback_utils import SCCallSiteSync

import pyspark_energy as energy
from testbed.rig.waiting import work_function

HOSTS, ITERATIONS, LONGEST_S, NOISE = 4, 20, 1.8, 0.02
RANKS = [(host + 1) / HOSTS for host in range(HOSTS)]
ONE_OFF_STAGES, COST_SPREAD = 6, 0.15
Wait = Callable[[float], None]


@contextlib.contextmanager
def named(sc: SparkContext, name: str) -> Iterator[None]:
    """As if these stages came from a line of their own."""
    outer = sc.getLocalProperty("callSite.short")
    with SCCallSiteSync(sc):
        sc._jsc.setCallSite(name)
        yield
        sc.setLocalProperty("callSite.short", outer)


def resident(sc: SparkContext, parts: list[np.ndarray]) -> RDD:
    with named(sc, "load"):
        cached = sc.parallelize(parts, HOSTS).cache()
        cached.count()
    return cached


def kmeans(sc: SparkContext, wait: Wait, counts=(250, 500, 1000, 2000), longest_s=LONGEST_S):
    random = np.random.default_rng(1)
    points, centres = resident(sc, [random.random((n, 4)) for n in counts]), random.random((8, 4))

    def sums(own: np.ndarray) -> np.ndarray:
        members = np.eye(8)[((own[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)]
        wait(longest_s * len(own) / max(counts))
        return members.T @ np.column_stack([own, np.ones(len(own))])

    for _ in range(ITERATIONS):
        total = sum(points.map(sums).collect())
        centres = total[:, :-1] / np.maximum(total[:, -1:], 1)
        yield centres


def balanced(sc: SparkContext, wait: Wait):
    return kmeans(sc, wait, (1000,) * HOSTS, LONGEST_S / 2)


def product(sc: SparkContext, wait: Wait, a_density: float, b_density: float, reading: float):
    """B's panels get denser from host to host. `reading` is a block of A's share of the time."""
    random = np.random.default_rng(1)

    def scattered(shape: tuple[int, int], density: float) -> np.ndarray:
        return random.random(shape) * (random.random(shape) < density)

    panels = resident(sc, [scattered((200, 60), b_density * rank**2) for rank in RANKS])
    most = 60 * a_density * 200 * 60 * b_density

    def times(panel: np.ndarray) -> float:
        multiplications = (block != 0).sum(axis=0) @ (panel != 0).sum(axis=1)
        wait(LONGEST_S * (reading + (1 - reading) * multiplications / most))
        return (block @ panel).sum()

    for _ in range(ITERATIONS):
        block = scattered((60, 200), a_density)
        yield panels.map(times).collect()


def one_off(sc: SparkContext, wait: Wait):
    """Shuffles with skewed keys. A key's rows also differ in cost, which its bytes don't show."""
    random = np.random.default_rng(1)

    def reduce(key: int, rows: Iterator[tuple[int, bytes]]) -> list[int]:
        count = sum(1 for _ in rows)
        wait(LONGEST_S * count / 200 * costs[key])
        return [count]

    for stage in range(ONE_OFF_STAGES):
        counts = random.permutation([200, *random.integers(40, 140, HOSTS - 1)])
        costs = np.exp(random.normal(0.2, COST_SPREAD, HOSTS))
        rows = [(key, random.bytes(200)) for key in range(HOSTS) for _ in range(counts[key])]
        with named(sc, f"step {stage}"):
            shuffled = sc.parallelize(rows, 2).partitionBy(HOSTS, int)
            yield shuffled.mapPartitionsWithIndex(reduce).collect()


JOBS = {
    "k-means": kmeans,
    "spmm": lambda sc, wait: product(sc, wait, 0.15, 0.4, 0.0),
    "bmm": lambda sc, wait: product(sc, wait, 1.0, 1.0, 0.15),
    "balanced": balanced,
    "one-off": one_off,
}


def waiting(folder: str, seed: int) -> Wait:
    work = work_function(folder)

    def wait(seconds: float) -> None:
        task = TaskContext.get()
        luck = np.random.default_rng([seed, task.stageId(), task.partitionId()]).normal(0, NOISE)
        work(seconds * np.exp(luck), task.stageId())

    return wait


def serve(settings: dict[str, str], folder: str, seed: int) -> None:
    blocks, wait = {}, waiting(folder, seed)
    with energy.enable(SparkSession.builder.config(map=settings)).getOrCreate() as spark:
        sc = spark.sparkContext
        for _ in range(2):
            resident(sc, [np.zeros(1)] * HOSTS).foreach(lambda _: wait(0.01))
        print(json.dumps("ready"), flush=True)
        for name in map(str.strip, sys.stdin):
            with energy.measure(spark, name) as blocks[name]:
                print(json.dumps("begun"), flush=True)
                with contextlib.nullcontext() if name == "one-off" else named(sc, name):
                    digest = hashlib.sha256(np.array([*JOBS[name](sc, wait)]).tobytes())
                print(json.dumps(digest.hexdigest()), flush=True)
    claims = {name: block.report().to_dict()["applications"][0] for name, block in blocks.items()}
    savings = {name: (app["capping"] or {}).get("saving") for name, app in claims.items()}
    print(msgspec.json.encode(savings).decode(), flush=True)


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
