"""Parse a command whose first argument is a packaged job, importing only that job."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence

from pyspark_energy.jobs.protocol import JOBS, Job, load_job


def parse_for_job(
    parser: ArgumentParser,
    argv: Sequence[str],
    add_arguments: Callable[[ArgumentParser, Job], None],
) -> Namespace:
    if argv and argv[0].startswith("--") and argv[0] != "--help":
        parser.error(f"name the job first: {', '.join(JOBS)}")
    choices = parser.add_subparsers(dest="job", metavar="JOB", required=True)
    for name, listing in JOBS.items():
        job_parser = choices.add_parser(
            name, help=listing.summary, description=listing.summary, allow_abbrev=False
        )
        if name in argv[:1]:
            add_arguments(job_parser, load_job(name))
    return parser.parse_args(argv)
