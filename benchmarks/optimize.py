"""Unchanged jobs under `submit --optimize`, beside plain spark-submit. It needs tpchgen-cli.

python -m benchmarks.optimize FOLDER [JOB ...] [--allow comet] [--turns SOOOOS]

In the turns, S is a stock run and O the next optimized one. CPU time is the whole machine's, from
the command's start to its end, so run nothing else meanwhile. Joules are modelled from that time,
for a typical server at the same load, so only their ratios mean anything.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import psutil

from benchmarks import udf_jobs
from benchmarks.application import session
from benchmarks.compiled_udfs import busy_s
from pyspark_energy import estimate_power
from pyspark_energy.spark import parts
from pyspark_energy.spark.runtime import find_spark
from testbed.commands import CLI
from testbed.standalone import standalone

SHORT = ("join_and_write", "tuned", "tpch", "iterate", "text_udfs", "kmeans", "small_files")
LONG = ("loop_udf_long", "iterate_long")
ON_A_CLUSTER = "loop_udf_long"
TUNED = ["--driver-java-options", "-XX:+UseParallelGC -XX:TieredStopAtLevel=1"]


class Figures(NamedTuple):
    wall_s: float
    cpu_s: float
    joules: float

    def over(self, other: Figures) -> Figures:
        return Figures(*(ours / theirs for ours, theirs in zip(self, other, strict=True)))

    def shown(self, digits: int) -> str:
        return ", ".join(f"{name} {value:.{digits}f}" for name, value in self._asdict().items())


def mean(runs: list[Figures]) -> Figures:
    return Figures(*map(geometric_mean, zip(*runs, strict=True)))


def generate(data: Path) -> None:
    subprocess.run(["tpchgen-cli", "parquet", "-s", "1", "--output-dir", data], check=True)
    for hour in range(2000):
        (folder := data / f"events/hour={hour}").mkdir(parents=True)
        rows = ({"kind": n * hour % 9, "cents": n + hour} for n in range(50))
        (folder / "part.json").write_text("\n".join(map(json.dumps, rows)))
    with session("local[2]", {}) as spark:
        udf_jobs.generate(spark, f"{data}/rows", 2_000_000)


def timed(command: list[object]) -> tuple[Figures, str, str]:
    before, start = busy_s(), time.perf_counter()
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    wall_s, cpu_s = time.perf_counter() - start, busy_s() - before
    if done.returncode:
        raise SystemExit(done.stdout[-3000:] + done.stderr[-3000:])
    joules = wall_s * estimate_power(load=min(cpu_s / wall_s / psutil.cpu_count(), 1)).watts
    [answer] = re.findall(r"^answer .*", done.stdout, re.MULTILINE)
    return Figures(wall_s, cpu_s, joules), answer, done.stderr.rpartition("pyspark-energy: ")[2]


def take_turns(job: str, data: Path, turns: str, allow: str | None) -> Figures:
    """The last optimized run over the stock ones."""
    runs: dict[str, list[Figures]] = {"S": [], "O": []}
    answers, status = set(), ""
    script = Path(__file__).with_name("plain_kmeans.py" if job == "kmeans" else "plain_jobs.py")
    with (
        tempfile.TemporaryDirectory() as work,
        standalone(work) if job == ON_A_CLUSTER else nullcontext("local[2]") as master,
    ):
        ours = [*CLI, "submit", "--optimize", "--quiet", "--history", f"{work}/history"]
        launchers = {"S": [find_spark().home / "bin/spark-submit"], "O": ours}
        ours += ["--allow", allow] if allow else []
        for side in turns:
            words = ["--master", master, "--py-files", udf_jobs.__file__]
            words += [*TUNED * (job == "tuned"), script, job, data]
            figures, answer, said = timed(launchers[side] + words)
            runs[side].append(figures)
            answers.add(answer)
            status = said if side == "O" else status
            print(f"{job} {side}{len(runs[side])}: {figures.shown(1)}", flush=True)
    if len(answers) > 1 and not allow:
        raise SystemExit(f"{job}: the answers differ")
    ratio = runs["O"][-1].over(mean(runs["S"]))
    print(f"{status}{job}, of stock: {ratio.shown(2)}; answers: {len(answers)}", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the input is generated here, unless it exists")
    parser.add_argument("jobs", nargs="*", default=[*SHORT, *LONG])
    parser.add_argument("--allow")
    parser.add_argument("--turns", default="SOOOOS")
    args = parser.parse_args()
    if not args.data.exists():
        generate(args.data)
    parts.build(find_spark(), parts.UDF)
    ratios = {job: take_turns(job, args.data, args.turns, args.allow) for job in args.jobs}
    for name, jobs in (("short", SHORT), ("long", LONG), ("all", SHORT + LONG)):
        if found := [ratios[job] for job in jobs if job in ratios]:
            print(f"{name}, {len(found)} jobs: {mean(found).shown(2)}")


if __name__ == "__main__":
    main()
