"""Skewed jobs in the Phadoop thesis's three modes: plain, caching and power-saving.

    python -m benchmarks.phadoop_modes --curves CURVES.csv --source xeon4316
    python -m benchmarks.phadoop_modes --hardware --master spark://HOST:7077 --hosts 4 --cores 16

The first runs on the emulated rig. The second runs on your own cluster, whose hosts need agents
that allow capping. Exits with status 1 if the modes' results differ.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from pyspark.sql import SparkSession
from pyspark.traceback_utils import SCCallSiteSync

import pyspark_energy as energy
from benchmarks.figures import spread
from benchmarks.skewed_jobs import JOBS, Run, Size
from pyspark_energy.capping.curves import pick_curve, read_curves
from testbed.rig import HostSpec, Rig
from testbed.standalone import QUICK_EXECUTORS

PLAIN, CACHING, POWER_SAVING = "plain", "caching", "power-saving"
SESSIONS = {"observe": (PLAIN, CACHING), "enforce": (POWER_SAVING,)}
# The rig's hosts together must leave the driver some of two cores.
RIG_CORES = 1.7
WARM_UP_ITERATIONS = 3


@dataclass(frozen=True)
class Measured:
    seconds: float
    task_seconds: float
    joules: float
    """Of every host that has meters, whole."""
    label: str
    estimated_saving_j: float | None
    digest: str


def timed(spark: SparkSession, name: str, run: Run, iterations: int, resident: bool) -> Measured:
    # A stage name of its own keeps the controller from reusing what an earlier run taught it.
    with SCCallSiteSync(spark.sparkContext), energy.measure(spark, name) as block:
        spark.sparkContext._jsc.setCallSite(name)
        began = time.monotonic()
        digest = run(spark, iterations, resident)
        seconds = time.monotonic() - began
    (app,) = block.report().to_dict()["applications"]
    hosts = [host for host in app["hosts"] if host["source"] != "modelled"]
    if not hosts:
        sys.exit("No host has meters. Start `pyspark-energy agent --allow-capping` on each.")
    label = "measured" if all(host["source"] == "measured" for host in hosts) else "mixed"
    saving = (app["capping"] or {}).get("saving")
    return Measured(
        seconds=seconds,
        task_seconds=app["executor_run_time_ms"] / 1000,
        joules=sum(host["host_j"] or host["joules"] for host in hosts),
        label="emulated" if app["energy"]["emulated"] else label,
        estimated_saving_j=saving and saving["joules"],
        digest=digest,
    )


def compare(
    args: argparse.Namespace, settings: dict[str, object], rig: Rig | None
) -> dict[tuple[str, str], list[Measured]]:
    size = Size(args.hosts, args.cores, args.scale, args.iterations, args.device)
    runs = {name: JOBS[name](size) for name in args.jobs}
    results = defaultdict(list)
    for capping, modes in SESSIONS.items():
        conf = {**settings, **dict(args.conf), "spark.energy.capping.mode": capping}
        builder = SparkSession.builder.config(map={key: str(value) for key, value in conf.items()})
        if rig:
            rig.slowed = False
        with energy.enable(builder).getOrCreate() as spark:
            for run in runs.values():
                run(spark, WARM_UP_ITERATIONS, True)
            if rig:
                rig.slowed = True
            for repeat in range(args.repeats):
                for job, mode in ((job, mode) for job in runs for mode in modes):
                    name = f"{job}, {mode}, run {repeat + 1}"
                    done = timed(spark, name, runs[job], args.iterations, mode != PLAIN)
                    results[job, mode].append(done)
                    print(f"{name}: {done.seconds:.1f} s, {done.joules:.0f} J", file=sys.stderr)
    return results


def report(jobs: Sequence[str], results: dict[tuple[str, str], list[Measured]]) -> bool:
    labels = " and ".join(sorted({run.label for runs in results.values() for run in runs}))
    print(f"Energy is {labels}. Each figure is a median, with its range.\n")
    print("| Job | Mode | Seconds | Joules | Time over caching | Energy over caching | Estimate")
    agree = True
    for job in jobs:
        base_s = median(run.seconds for run in results[job, CACHING])
        base_j = median(run.joules for run in results[job, CACHING])
        for mode in (PLAIN, CACHING, POWER_SAVING):
            runs = results[job, mode]
            seconds, joules = [run.seconds for run in runs], [run.joules for run in runs]
            saved_j = [run.estimated_saving_j for run in runs if run.estimated_saving_j is not None]
            print(
                f"| {job} | {mode} | {spread(seconds, 1)} | {spread(joules, 0)}",
                f"{median(seconds) / base_s - 1:+.1%} | {median(joules) / base_j - 1:+.1%}",
                f"{-median(saved_j) / base_j:+.1%}" if saved_j else "",
                sep=" | ",
            )
            agree &= all(run.digest == results[job, PLAIN][0].digest for run in runs)
    print(f"\nResults are {'identical' if agree else 'NOT identical'} in all modes.")
    return agree


@contextlib.contextmanager
def cluster(args: argparse.Namespace) -> Iterator[tuple[dict[str, object], Rig | None]]:
    common = {
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.ui.showConsoleProgress": "false",
        "spark.cores.max": args.hosts * args.cores,
    }
    if args.hardware:
        yield {**common, "spark.master": args.master}, None
        return
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    curve = pick_curve(read_curves(args.curves), args.source, args.workload)
    spec = HostSpec.following(curve, speed=min(1, RIG_CORES / args.hosts))
    with Rig([spec] * args.hosts) as rig:
        print(f"Hosts are slowed by {next(iter(rig.hosts.values())).throttle.name}.")
        yield {**common, **QUICK_EXECUTORS, **rig.settings}, rig


def parse(argv: Sequence[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--curves", metavar="FILE.csv", help="for the rig's hosts to follow")
    where.add_argument("--hardware", action="store_true", help="use the cluster at --master")
    add("--source")
    add("--workload")
    add("--master", metavar="URL")
    add("--hosts", type=int, default=4)
    add("--cores", type=int, default=1, help="tasks for each host; the rig's have one core")
    add("--scale", type=float, help="of an iteration's work (default: 1, or 8 on hardware)")
    add("--iterations", type=int, default=20)
    add("--repeats", type=int, default=3)
    add("--device", choices=("cpu", "gpu"), default="cpu")
    add("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    add("--conf", action="append", default=[], type=lambda text: text.partition("=")[::2])
    args = parser.parse_args(argv)
    if args.hardware != bool(args.master) or (args.cores != 1 and not args.hardware):
        parser.error("--hardware needs --master, and --master and --cores need --hardware")
    args.scale = args.scale or (8 if args.hardware else 1)
    return args


def main() -> int:
    args = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with cluster(args) as (settings, rig):
        results = compare(args, settings, rig)
    return 0 if report(args.jobs, results) else 1


if __name__ == "__main__":
    raise SystemExit(main())
