"""`demo`: every packaged job on small generated input, the report, and a before and after."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from pyspark_energy.cli.metered import add_spark_arguments, metered_session
from pyspark_energy.jobs.protocol import JOBS
from pyspark_energy.jobs.runner import run_demo
from pyspark_energy.optimize.demo import before_and_after
from pyspark_energy.spark.blocks import measure
from pyspark_energy.spark.submission import only_warning


def configure(parser: argparse.ArgumentParser) -> None:
    add_spark_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with (
        tempfile.TemporaryDirectory(prefix="pyspark-energy-demo-") as folder,
        metered_session(args, "pyspark-energy demo") as spark,
    ):
        for name in JOBS:
            with measure(spark, name):
                print(f"{name}: {run_demo(spark, name, Path(folder))}", file=sys.stderr)
    if args.format == "text":
        flags = [f"--conf={key}={value}" for key, value in args.conf]
        flags += [f"--master={args.master}"] if args.master else []
        with (
            tempfile.TemporaryDirectory(prefix="pyspark-energy-demo-") as folder,
            only_warning("there is no before and after"),
        ):
            print()
            for line in before_and_after(Path(folder), flags):
                print(line, flush=True)
    return 0
