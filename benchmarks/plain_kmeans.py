"""The MLlib job among `plain_jobs`. It stands apart, as --optimize reads what a script imports.

spark-submit benchmarks/plain_kmeans.py kmeans DATA
"""

import sys

from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

if __name__ == "__main__":
    spark = SparkSession.builder.getOrCreate()
    columns = ["l_quantity", "l_discount", "l_tax", "l_linenumber"]
    items = spark.read.parquet(f"{sys.argv[2]}/lineitem.parquet").where("l_orderkey < 1000000")
    points = VectorAssembler(inputCols=columns, outputCol="features").transform(items)
    model = KMeans(k=8, seed=1, maxIter=15).fit(points.select("features").cache())
    print("answer", sorted(model.summary.clusterSizes))
