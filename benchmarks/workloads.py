"""Benchmark the workloads against stock Spark: python -m benchmarks.workloads [CASE...]"""

from __future__ import annotations

import argparse
import os
import pkgutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from statistics import median

from pyspark.sql import SparkSession

from benchmarks import cases
from benchmarks.harness import OURS, Case, Timings, compare, grow, prepare


def _all_cases() -> dict[str, Case]:
    names = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    modules = [import_module(f"{cases.__name__}.{name}") for name in names]
    return {case.name: case for module in modules for case in module.CASES}


def _parse(known: dict[str, Case]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of: {', '.join(known)}")
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the full size")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs after one to warm up")
    parser.add_argument(
        "--only",
        choices=("compare", "growth", "prepare"),
        help="the comparison; our side at a tenth of the size and at all of it; or just the input",
    )
    parser.add_argument("--master", default="local[*]", help="CPU time covers this host only")
    parser.add_argument("--data", type=Path, help="keep generated input here, and reuse it")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(known):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if args.repeats < 1 or args.scale <= 0:
        parser.error("--repeats and --scale must be above 0")
    return args


@contextmanager
def _session(master: str, chosen: Sequence[Case]) -> Iterator[SparkSession]:
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    root = str(Path(__file__).resolve().parent.parent)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [root, os.getenv("PYTHONPATH")]))
    conf = {
        "spark.driver.memory": "6g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    for case in chosen:
        conf.update(case.conf)
    with SparkSession.builder.master(master).config(map=conf).getOrCreate() as spark:
        yield spark


def _spread(seconds: list[float]) -> str:
    return f"{median(seconds):.2f} ({min(seconds):.2f}-{max(seconds):.2f})"


def _row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _header(*titles: str) -> None:
    print()
    _row(*titles)
    _row(*["---"] * len(titles))


def _print_comparison(case: Case, timings: dict[str, Timings]) -> None:
    def times(side: Timings) -> list[str]:
        return [f"{side.first_wall_s:.2f}", _spread(side.wall_s), _spread(side.cpu_s)]

    ours = timings[OURS]
    _row(case.title, OURS, *times(ours), "", "", "")
    for baseline in case.baselines:
        theirs = timings[baseline.name]
        ratio, verdict = theirs.wall / ours.wall, ""
        if baseline.target is not None:
            verdict = f"{baseline.target:.3g}x, {'met' if ratio >= baseline.target else 'missed'}"
        cpu_ratio = f"{theirs.cpu / ours.cpu:.2f}x"
        _row("", baseline.name, *times(theirs), f"{ratio:.2f}x", cpu_ratio, verdict)


def _run(args: argparse.Namespace, chosen: Sequence[Case], root: Path) -> None:
    if args.only == "prepare":
        with _session(args.master, chosen) as spark:
            for case in chosen:
                prepare(case, spark, root, args.scale)
        return
    if args.only != "growth":
        with _session(args.master, chosen) as spark:
            print(f"Spark {spark.version}, {args.master}, scale {args.scale:g}; median (range)")
            _header("Work", "Side", "First s", "Wall s", "CPU s", "Wall", "CPU", "Target")
            for case in chosen:
                _print_comparison(case, compare(case, spark, root, args.scale, args.repeats))
    if args.only != "compare":
        _header("Case", "Scale", "Wall s", "CPU s", "Peak worker MiB")
        for case in chosen:
            # A new session has new workers, whose memory no baseline or other case has touched.
            with _session(args.master, chosen) as spark:
                for scale in (args.scale / 10, args.scale):
                    growth = grow(case, spark, root, scale, args.repeats)
                    spreads = _spread(growth.timings.wall_s), _spread(growth.timings.cpu_s)
                    _row(case.name, f"{scale:g}", *spreads, growth.worker_peak_bytes >> 20)


def main() -> None:
    known = _all_cases()
    args = _parse(known)
    chosen = [known[name] for name in args.cases or known]
    with tempfile.TemporaryDirectory(prefix="pyspark-energy-benchmark-") as scratch:
        _run(args, chosen, (args.data or Path(scratch)).resolve())


if __name__ == "__main__":
    main()
