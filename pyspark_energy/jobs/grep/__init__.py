"""Count or list the lines of text files that match a pattern."""

from pyspark_energy.jobs.grep.command import JOB as JOB
from pyspark_energy.jobs.grep.search import count, lines

__all__ = ["count", "lines"]
