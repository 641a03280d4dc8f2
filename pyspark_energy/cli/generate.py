"""`pyspark-energy generate JOB`: write seeded input for a packaged job."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from pyspark_energy.cli.job_choice import parse_for_job
from pyspark_energy.jobs.protocol import load_job
from pyspark_energy.jobs.runner import add_generator_arguments, run_generator


def configure(parser: ArgumentParser) -> None:
    """The flags depend on the job, so `parse` adds them."""


def parse(parser: ArgumentParser, argv: Sequence[str]) -> Namespace:
    return parse_for_job(parser, argv, add_generator_arguments)


def run(args: Namespace) -> int:
    summary = run_generator(load_job(args.job), args)
    print(f"{args.output}: {summary}")
    return 0
