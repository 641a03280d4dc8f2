"""Value a book of options, in Python and in SQL: spark-submit udfs/option_book.py"""

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from pyspark_energy.udfs import black_scholes

RATE = 0.1


def positions(spark):
    rows = [
        ("north", 100, 42.0, 40.0, 0.2, 0.5, "C"),
        ("north", -50, 42.0, 40.0, 0.2, 0.5, "P"),
        ("south", 10, 60.0, 65.0, 0.3, 0.25, "C"),
    ]
    names = ["desk", "held", "spot", "strike", "volatility", "years", "type"]
    return spark.createDataFrame(rows, names)


def value_by_desk(book):
    """An argument is a column, the name of one or a constant."""
    price = black_scholes("spot", "strike", RATE, "volatility", "years", F.col("type") == "C")
    return book.groupBy("desk").agg(F.sum(F.col("held") * price).alias("value")).orderBy("desk")


def value_by_desk_in_sql(spark, book):
    spark.udf.register("black_scholes", black_scholes)
    return spark.sql(
        """SELECT desk,
                  sum(held * black_scholes(spot, strike, {rate}, volatility, years, type = 'C'))
                      AS value
           FROM {book} GROUP BY desk ORDER BY desk""",
        book=book,
        rate=RATE,
    )


if __name__ == "__main__":
    with SparkSession.builder.getOrCreate() as session:
        value_by_desk(positions(session)).show()
        value_by_desk_in_sql(session, positions(session)).show()
