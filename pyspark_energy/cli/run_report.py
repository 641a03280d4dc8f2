"""The report that `run`, `demo` and `submit` give when their application ends."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from pyspark_energy.cli import options
from pyspark_energy.model.errors import EnergyError
from pyspark_energy.model.folders import is_writable_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="also save the report: .json, .csv or .html"
    )
    options.add_text_or_json(parser)
    options.add_sysfs_root(parser, default=None)


def check(args: argparse.Namespace) -> None:
    """Before the job, so that a mistyped path doesn't cost a run."""
    target = args.report
    if target and (target.is_dir() or not is_writable_folder(target.absolute().parent)):
        raise EnergyError(f"can't write the report to {target}. Name a file in a writable folder.")


def settings(args: argparse.Namespace) -> dict[str, str]:
    return {"spark.energy.sysfsRoot": str(args.sysfs_root)} if args.sysfs_root else {}


def show(args: argparse.Namespace, applications: Sequence[tuple[str, str]]) -> None:
    """Report on (log folder, application id) pairs. The job is done, so a fault only warns."""
    try:
        from pyspark_energy.accounting.eventlog.locate import find_log
        from pyspark_energy.accounting.report import read_report
        from pyspark_energy.reporting import render

        logs = [find_log(folder, id) or f"{folder}/{id}" for folder, id in applications]
        report = read_report(logs)
        if args.report:
            suffix = args.report.suffix.lower().lstrip(".")
            saved = render(report, suffix if suffix in ("csv", "html") else "json")
            args.report.write_text(saved, encoding="utf-8")
        print(render(report, args.format).rstrip("\n"), flush=True)
        print(f"Event log: {', '.join(logs)}", file=sys.stderr)
    except BrokenPipeError:
        raise
    except Exception as error:
        print(f"pyspark-energy: the job ended, but has no energy report: {error}", file=sys.stderr)
