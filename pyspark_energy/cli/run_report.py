"""The report that `run`, `demo` and `submit` give when their application ends."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from pyspark_energy.accounting.eventlog.locate import find_log
from pyspark_energy.accounting.report import read_report
from pyspark_energy.cli import options
from pyspark_energy.cli.report import (
    add_model_arguments,
    model_options,
    print_document,
    terminal_width,
)
from pyspark_energy.model.text_files import check_writable, write_text
from pyspark_energy.reporting.formats import format_of, render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE", help="also save it: .json, .csv or .html")
    options.add_text_or_json(parser)
    options.add_sysfs_root(parser, default=None)
    add_model_arguments(parser)


class RunReport:
    """Made before the job, so that a mistyped flag doesn't cost a run."""

    def __init__(self, args: argparse.Namespace) -> None:
        if args.report:
            check_writable(args.report)
        self._args = args
        self._options = model_options(args)
        self.settings = {"spark.energy.sysfsRoot": str(args.sysfs_root)} if args.sysfs_root else {}

    def show(self, applications: Sequence[tuple[str, str]]) -> None:
        """Report on (log folder, application id) pairs. The job is done, so a fault only warns."""
        args = self._args
        try:
            logs = [find_log(folder, id) or f"{folder}/{id}" for folder, id in applications]
            report = read_report(logs, **self._options)
            if args.report:
                write_text(args.report, render(report, format_of(args.report, "json")))
            print_document(render(report, args.format, width=terminal_width()), args.format)
            print(f"Event log: {', '.join(logs)}", file=sys.stderr)
        except BrokenPipeError:
            raise
        except Exception as error:
            print(f"pyspark-energy: the job ended, but has no report: {error}", file=sys.stderr)
