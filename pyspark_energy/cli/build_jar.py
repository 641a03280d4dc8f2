"""`build-jar`: build the bridge for a Spark installation, and print the jar's path."""

from __future__ import annotations

import argparse

from pyspark_energy.bridge import jar
from pyspark_energy.bridge.runtime import find_spark


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--spark-home", metavar="DIR", help="default: SPARK_HOME, or the installed PySpark"
    )


def run(args: argparse.Namespace) -> int:
    print(jar.build(find_spark(args.spark_home)))
    return 0
