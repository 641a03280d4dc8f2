"""Black-Scholes as a column UDF, against the cost of crossing to Python and back."""

from pyspark.sql import functions as F

from benchmarks.cases.pricing_scan import COLUMNS, prepare, same, summarise, with_sql
from benchmarks.harness import Baseline, Case
from pyspark_energy.udfs import black_scholes


def priced_by(udf, spark, path):
    return summarise(spark.read.parquet(path).select("option_id", udf(*COLUMNS).alias("price")))


def ours(spark, path):
    return priced_by(black_scholes, spark, path)


def doing_nothing(spark, path):
    """Takes the same six columns and hands the first back. Before Spark 4.1 it needs pandas."""
    vectorised = getattr(F, "arrow_udf", F.pandas_udf)
    return priced_by(vectorised(lambda first, *_: first, "double"), spark, path)


CASES = [
    Case(
        "column",
        "Price 12M options with the column UDF",
        prepare,
        ours,
        [
            Baseline("Arrow UDF that does nothing", doing_nothing, 1 / 1.1, checked=False),
            Baseline("Spark SQL", with_sql, repeats=1),
        ],
        same,
    )
]
