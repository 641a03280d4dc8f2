"""The Phadoop thesis's three applications, with more work on some hosts than on others.

Spark deals a stage's tasks to the executors in turn, so task i has the load of host i mod hosts.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from scipy import sparse

from pyspark_energy.udfs import KMeans, matmul

Run = Callable[[SparkSession, int, bool], str]
"""Given the iterations and whether partitions stay resident, it returns a digest of the result."""

PANEL_COLUMNS = 800


@dataclass(frozen=True)
class Size:
    hosts: int
    cores: int
    scale: float
    """Of the work in an iteration."""
    iterations: int
    device: str

    @property
    def ranks(self) -> list[float]:
        """For each task, its host's place from the lightest, above 0, to the heaviest, 1."""
        return [(task % self.hosts + 1) / self.hosts for task in range(self.hosts * self.cores)]


def _digest(*arrays: np.ndarray) -> str:
    return hashlib.sha256(b"".join(np.ascontiguousarray(a).tobytes() for a in arrays)).hexdigest()


def kmeans(size: Size) -> Run:
    """With four hosts, each has twice the points of the one before."""
    counts = [round(60_000 * 16 ** (rank - 1)) for rank in size.ranks]

    def run(spark: SparkSession, iterations: int, resident: bool) -> str:
        features = F.array(*(F.rand(10_000 * axis) for axis in range(16))).alias("features")
        wanted = F.array(*map(F.lit, counts))[(F.col("id") / max(counts)).cast("int")]
        rows = spark.range(max(counts) * len(counts), numPartitions=len(counts))
        rows = rows.where(F.col("id") % max(counts) < wanted)
        estimator = KMeans(
            k=round(4000 * size.scale),
            maxIter=iterations,
            tol=0.0,
            initMode="random",
            device=size.device,
            resident=resident,
        )
        return _digest(np.array(estimator.fit(rows.select(features)).clusterCenters()))

    return run


def spmm(size: Size) -> Run:
    """The density of B's panels rises quadratically."""
    random, height, inner = np.random.default_rng(1), round(200 * size.scale), 8000
    b = _panels(random, inner, [0.4 * rank**2 for rank in size.ranks])
    blocks = [_scattered(random, (height, inner), 0.15) for _ in range(size.iterations)]
    return _product(sparse.vstack(blocks, "csr"), b, height, size.device)


def bmm(size: Size) -> Run:
    """A is dense. The thesis's kernel skips B's zeros, which BLAS can't, so B is stored sparse."""
    random, height, inner = np.random.default_rng(1), round(340 * size.scale), 3000
    b = _panels(random, inner, [rank**2 for rank in size.ranks])
    return _product(random.random((height * size.iterations, inner)), b, height, size.device)


def _scattered(random: np.random.Generator, shape: tuple[int, int], density: float):
    values = random.random(shape)
    return sparse.csr_array(values * (values < density))


def _panels(random: np.random.Generator, rows: int, densities: list[float]):
    return sparse.hstack([_scattered(random, (rows, PANEL_COLUMNS), d) for d in densities], "csr")


def _product(a, b, height: int, device: str) -> Run:
    def run(spark: SparkSession, iterations: int, resident: bool) -> str:
        shape = {"block_rows": height, "block_cols": PANEL_COLUMNS}
        c = matmul(spark, a[: height * iterations], b, **shape, device=device, resident=resident)
        return _digest(c.data, c.indices, c.indptr) if sparse.issparse(c) else _digest(c)

    return run


JOBS = {"k-means": kmeans, "spmm": spmm, "bmm": bmm}
