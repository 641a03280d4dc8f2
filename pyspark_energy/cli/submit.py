"""`submit`: spark-submit with metering on, then the report."""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from pyspark_energy.bridge import configuration, jar, parts
from pyspark_energy.bridge.runtime import Spark, find_java, find_spark
from pyspark_energy.bridge.session import readable_location
from pyspark_energy.bridge.submit_arguments import SubmitArguments
from pyspark_energy.cli import run_report
from pyspark_energy.cli.child import run_child
from pyspark_energy.model.errors import EnergyError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTIONS] SPARK-SUBMIT-ARGS..."
    run_report.add_arguments(parser)


def parse(parser: argparse.ArgumentParser, words: Sequence[str]) -> argparse.Namespace:
    """Takes our flags from among Spark's. What follows the application's name is its own."""
    if not words or words[0] in ("-h", "--help"):
        parser.parse_args(["--help"])
    whole = SubmitArguments.parse(words)
    own = {f"--{name.replace('_', '-')}" for name in vars(parser.parse_args([]))}
    args = parser.parse_args(
        [f"{flag}={value or ''}" for flag, value in whole.flags if flag in own]
    )
    args.submit = whole.without(own)
    return args


def _require_meterable(conf: Mapping[str, str]) -> None:
    """Refuse the cases in which adding the jar or an event log would fail the job."""
    master = conf.get("spark.master", "")
    if conf.get("spark.remote") or os.getenv("SPARK_REMOTE"):
        raise EnergyError("a Spark Connect client can't switch it on. Configure the server.")
    if conf.get("spark.submit.deployMode") != "cluster":
        return
    if not configuration.logs_events(conf):
        raise EnergyError(
            "in cluster deploy mode, set spark.eventLog.enabled=true and a shared "
            "spark.eventLog.dir."
        )
    if master != "yarn" and "spark.kubernetes.file.upload.path" not in conf:
        raise EnergyError(
            "a driver on the cluster can't fetch the jar from here. Put it on every host, as in "
            "conf/spark-defaults.conf."
        )


def _warn(message: str) -> None:
    print(f"pyspark-energy: {message}", file=sys.stderr)


def _metering(spark: Spark, conf: Mapping[str, str]) -> dict[str, str]:
    try:
        _require_meterable(conf)
        return configuration.metering(conf, jar.build(spark), parts.jars(spark, conf, _warn))
    except (EnergyError, OSError) as error:
        _warn(f"this job runs without metering: {error}")
        return {}


def _environment(spark: Spark) -> dict[str, str]:
    """A PySpark from this Python's environment runs as if that environment were active."""
    env = {**os.environ, "SPARK_HOME": str(spark.home)}
    if spark.home.is_relative_to(sys.prefix):
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env.get('PATH', os.defpath)}"
    return env


def run(args: argparse.Namespace) -> int:
    submit: SubmitArguments = args.submit
    report = run_report.RunReport(args)
    spark = find_spark()
    find_java(spark)
    conf = submit.conf(spark.home)
    settings = _metering(spark, conf) if submit.starts_application else {}
    with tempfile.NamedTemporaryFile("r", prefix="pyspark-energy-receipt-") as receipt:
        if settings:
            settings |= {"spark.energy.internal.receipt": receipt.name, **report.settings}
        status = run_child(
            [str(spark.home / "bin/spark-submit"), *submit.with_settings(settings)],
            keep_stdout=args.format == "text",
            env=_environment(spark),
        )
        started = [json.loads(line) for line in receipt]
    if started:
        report.show([(readable_location(entry["folder"]), entry["id"]) for entry in started])
    elif settings and conf.get("spark.submit.deployMode") == "cluster":
        folder = conf.get("spark.eventLog.dir", "LOG")
        print(f"For the energy, run: pyspark-energy report {folder}", file=sys.stderr)
    elif settings and status == 0:
        print(
            "pyspark-energy: no report. The program started no Spark application, or it "
            "replaced spark.plugins or switched the event log off.",
            file=sys.stderr,
        )
    return status
