"""`pyspark-energy run JOB`: run a packaged job, metered."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from pyspark_energy.cli.job_choice import parse_for_job
from pyspark_energy.cli.metered import add_spark_arguments, metered_session
from pyspark_energy.jobs.protocol import Job, load_job
from pyspark_energy.jobs.runner import add_job_arguments, check_job, run_job


def configure(parser: ArgumentParser) -> None:
    """The flags depend on the job, so `parse` adds them."""


def parse(parser: ArgumentParser, argv: Sequence[str]) -> Namespace:
    def add_arguments(job_parser: ArgumentParser, job: Job) -> None:
        add_job_arguments(job_parser, job)
        add_spark_arguments(job_parser)

    return parse_for_job(parser, argv, add_arguments)


def run(args: Namespace) -> int:
    job = load_job(args.job)
    check_job(job, args)
    with metered_session(args, args.job) as spark:
        summary = run_job(job, spark, args)
        print(f"{summary.rstrip('.')}. Wrote {args.output}.", file=sys.stderr)
    return 0
