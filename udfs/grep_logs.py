"""grep in a pipeline, and straight from files.

spark-submit udfs/grep_logs.py LOGS
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from pyspark_energy.jobs import grep as search
from pyspark_energy.udfs import grep

FAILURE = r"(ERROR|FATAL) .*after \d+ ms"


def failures_by_day(logs):
    """The column UDF works on any DataFrame. Here each line starts with its date."""
    return (
        logs.where(grep("value", FAILURE)).groupBy(F.substring("value", 1, 10).alias("day")).count()
    )


def failures_with_places(spark, path):
    """For files the job is cheaper, as only the matching lines reach the JVM."""
    return search.lines(spark, path, FAILURE, line_numbers=True)


if __name__ == "__main__":
    with SparkSession.builder.getOrCreate() as session:
        failures_by_day(session.read.text(sys.argv[1])).show()
        failures_with_places(session, sys.argv[1]).show(truncate=False)
