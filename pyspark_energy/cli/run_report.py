"""The report that `run`, `demo` and `submit` give when their application ends."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pyspark_energy._util.locations import without_query
from pyspark_energy._util.outputs import check_output, write_output
from pyspark_energy.accounting.records import Report
from pyspark_energy.cli import options
from pyspark_energy.cli.report import (
    add_model_arguments,
    model_options,
    print_document,
    terminal_width,
)
from pyspark_energy.eventlog.locate import find_log
from pyspark_energy.eventlog.secrets import redact
from pyspark_energy.reporting.api import naming_originals
from pyspark_energy.reporting.formats import format_of, render
from pyspark_energy.reporting.logs import Observer, read_report
from pyspark_energy.spark.hadoop import Hadoop
from pyspark_energy.spark.submission import only_warning

NO_REPORT = "the job ended, but has no report"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE", help="also save it: .json, .csv or .html")
    options.add_text_or_json(parser)
    options.add_sysfs_root(parser, default=None)
    add_model_arguments(parser)


class RunReport:
    """Made before the job, so that a mistyped flag doesn't cost a run."""

    def __init__(self, args: argparse.Namespace, *, quiet: bool = False) -> None:
        if args.report:
            check_output(args.report)
        self._args, self._quiet = args, quiet
        self.observe: Observer | None = None
        self._options = model_options(args)
        self._options["rates"].check_pue_is_used()
        self.settings = {"spark.energy.sysfsRoot": str(args.sysfs_root)} if args.sysfs_root else {}

    def show(self, applications: Sequence[tuple[str, str]], hadoop: Hadoop | None = None) -> None:
        """Report on (log folder, application id) pairs, whose logs `hadoop` fetches if given."""
        args = self._args
        with (
            only_warning(NO_REPORT),
            tempfile.TemporaryDirectory(prefix="pyspark-energy-") as scratch,
        ):
            originals: dict[str, str] = {}
            logs: list[str] = []
            for folder, id in applications:
                copies = hadoop.copy_logs(folder, id, Path(scratch)) if hadoop else {}
                originals |= copies
                logs += copies or [find_log(folder, id) or f"{folder}/{id}"]
            if args.report or self.observe or not self._quiet:
                report = read_report(logs, observe=self.observe, **self._options)
                self._give(naming_originals(report, originals))
            shown = ", ".join(redact(originals.get(log, log)) for log in logs)
            print(f"Event log: {shown}", file=sys.stderr)

    def _give(self, report: Report) -> None:
        args = self._args
        if args.report:
            write_output(args.report, render(report, format_of(without_query(args.report), "json")))
        if not self._quiet:
            print_document(render(report, args.format, width=terminal_width()), args.format)
