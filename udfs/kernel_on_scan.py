"""Your own kernels on the worker-side scan, so that the input never crosses the JVM.

spark-submit udfs/kernel_on_scan.py TRIPS

TRIPS is Parquet with the columns trip_id, km and minutes.
"""

import sys

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from pyspark_energy.lazy import scan
from pyspark_energy.udfs import lazy_udf


@lazy_udf("double")
def fare(km, minutes):
    return max(5.0, 2.5 + 1.2 * km + 0.3 * minutes)


def fares(spark, path):
    """One result for each record, from a lazy UDF."""
    trips = scan(spark, path, columns=["trip_id", "km", "minutes"])
    return trips.apply(fare, "km", "minutes", keep=["trip_id"])


def total_km(spark, path):
    """A kernel that reduces sends the JVM one row for each task."""

    def add_up(batches):
        total = sum(pc.sum(batch["km"], min_count=0).as_py() for batch in batches)
        yield pa.record_batch({"km": [float(total)]})

    totals = scan(spark, path, columns=["km"]).map_in_arrow(add_up, "km double")
    return sum(row.km for row in totals.collect())


if __name__ == "__main__":
    with SparkSession.builder.getOrCreate() as session:
        fares(session, sys.argv[1]).show()
        print(f"{total_km(session, sys.argv[1]):,.1f} km in all")
