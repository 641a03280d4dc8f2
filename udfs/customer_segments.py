"""Segment customers with k-means in an MLlib pipeline: spark-submit udfs/customer_segments.py"""

from pyspark.ml import Pipeline
from pyspark.ml.feature import StandardScaler, VectorAssembler
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from pyspark_energy.udfs import KMeans  # in place of pyspark.ml.clustering's


def customers(spark):
    """Made-up customers of three kinds."""
    kind = F.col("id") % 3
    return spark.range(900).select(
        (1 + 10 * kind + 2 * F.rand(1)).alias("orders"),
        (90 - 30 * kind + 5 * F.rand(2)).alias("basket"),
    )


def segments(frame):
    """Each segment's size and habits, by how often it orders."""
    pipeline = Pipeline(
        stages=[
            VectorAssembler(inputCols=["orders", "basket"], outputCol="habits"),
            StandardScaler(inputCol="habits", outputCol="features"),
            KMeans(k=3, seed=1, predictionCol="segment"),
        ]
    )
    return (
        pipeline.fit(frame)
        .transform(frame)
        .groupBy("segment")
        .agg(
            F.count("*").alias("customers"),
            F.avg("orders").alias("orders"),
            F.avg("basket").alias("basket"),
        )
        .orderBy("orders")
    )


if __name__ == "__main__":
    segments(customers(SparkSession.builder.getOrCreate())).show()
