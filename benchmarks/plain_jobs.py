"""Ordinary jobs, which don't import this package and set nothing. Each prints its answer.

spark-submit benchmarks/plain_jobs.py JOB DATA
"""

import hashlib
import sys
import tempfile

import udf_jobs
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

TABLES = ("lineitem", "orders", "customer", "supplier", "nation", "region", "part")
REVENUE = "sum(l_extendedprice * (1 - l_discount))"
# TPC-H's queries 1, 3, 5, 10, 14 and 18, with their validation parameters.
QUERIES = [
    f"""SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), {REVENUE},
      sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), avg(l_quantity),
      avg(l_extendedprice), avg(l_discount), count(*)
    FROM lineitem WHERE l_shipdate <= date'1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2""",
    f"""SELECT l_orderkey, {REVENUE} revenue, o_orderdate, o_shippriority
    FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
    WHERE c_mktsegment = 'BUILDING' AND o_orderdate < date'1995-03-15'
      AND l_shipdate > date'1995-03-15'
    GROUP BY 1, 3, 4 ORDER BY revenue DESC, o_orderdate LIMIT 10""",
    f"""SELECT n_name, {REVENUE} revenue
    FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
      JOIN supplier ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
      JOIN nation ON s_nationkey = n_nationkey JOIN region ON n_regionkey = r_regionkey
    WHERE r_name = 'ASIA' AND year(o_orderdate) = 1994 GROUP BY 1 ORDER BY revenue DESC""",
    f"""SELECT c_custkey, c_name, {REVENUE} revenue, c_acctbal, n_name, c_address, c_phone,
      c_comment
    FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
      JOIN nation ON c_nationkey = n_nationkey
    WHERE o_orderdate >= date'1993-10-01' AND o_orderdate < date'1994-01-01' AND l_returnflag = 'R'
    GROUP BY 1, 2, 4, 5, 6, 7, 8 ORDER BY revenue DESC LIMIT 20""",
    f"""SELECT 100 * sum(if(p_type LIKE 'PROMO%', l_extendedprice * (1 - l_discount), 0))
      / {REVENUE}
    FROM lineitem JOIN part ON l_partkey = p_partkey
    WHERE l_shipdate >= date'1995-09-01' AND l_shipdate < date'1995-10-01'""",
    """SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
    FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
    WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > 300)
    GROUP BY 1, 2, 3, 4, 5 ORDER BY o_totalprice DESC, o_orderdate LIMIT 100""",
]


def table(name):
    return spark.read.parquet(f"{data}/{name}.parquet")


def join_and_write():
    orders = table("orders").join(table("customer"), F.col("o_custkey") == F.col("c_custkey"))
    totals = orders.groupBy("c_nationkey", F.year("o_orderdate").alias("year")).agg(
        F.sum("o_totalprice").alias("total")
    )
    with tempfile.TemporaryDirectory() as out:
        totals.write.parquet(f"{out}/totals")
        return sorted(spark.read.parquet(f"{out}/totals").collect())


def tuned():
    """The benchmark also gives this one its JVM options."""
    spark.conf.set("spark.sql.shuffle.partitions", 4)
    return join_and_write()


def tpch():
    for name in TABLES:
        table(name).createTempView(name)
    return [spark.sql(query).collect() for query in QUERIES]


def iterate(rounds=4):
    """Each round spreads the least label over a cached graph."""
    edges = table("orders").where("o_orderkey < 400000")
    edges = edges.selectExpr("o_custkey % 20000 a", "o_orderkey % 20011 b").distinct().cache()
    sums, labels = [], edges.selectExpr("a", "a label").distinct()
    for _ in range(rounds):
        spread = edges.join(labels, "a").groupBy("b").agg(F.min("label").alias("label"))
        labels = spread.withColumnRenamed("b", "a").localCheckpoint().cache()
        sums.append(labels.agg(F.sum("label")).collect())
    return sums


def iterate_long():
    return iterate(ROUNDS_LONG)


def text_udfs():
    return udf_jobs.checksum(spark.read.parquet(f"{data}/rows"), udf_jobs.text(False))


def loop_udf_long():
    loans = spark.read.parquet(f"{data}/rows").crossJoin(spark.range(COPIES_LONG).toDF("copy"))
    loans = loans.withColumn("payment", F.col("payment") + F.col("copy"))
    return udf_jobs.checksum(loans, udf_jobs.loop(False))


def small_files():
    events = spark.read.json(f"{data}/events")
    return events.groupBy("kind").agg(F.sum("cents"), F.max("hour")).orderBy("kind").collect()


ROUNDS_LONG, COPIES_LONG = 48, 40

if __name__ == "__main__":
    job, data = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    print("answer", hashlib.sha256(repr(globals()[job]()).encode()).hexdigest())
