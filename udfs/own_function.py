"""Your own functions as lazy UDFs: spark-submit udfs/own_function.py"""

import math

from pyspark.sql import SparkSession

from pyspark_energy.udfs import frame_udf, lazy_udf

EARTH_KM = 6371.0


def haversine(degrees):
    """A plain helper. It is compiled along with the function that calls it."""
    return math.sin(math.radians(degrees) / 2) ** 2


@lazy_udf("double")
def distance_km(lat1, lon1, lat2, lon2):
    """One record's function. A row with a null gives null without reaching it."""
    if abs(lat1) > 90 or abs(lat2) > 90:
        return None
    scale = math.cos(math.radians(lat1)) * math.cos(math.radians(lat2))
    share = haversine(lat2 - lat1) + scale * haversine(lon2 - lon1)
    return 2 * EARTH_KM * math.asin(math.sqrt(share))


@frame_udf("string", ["origin", "destination"])
def route(frame):
    """Text needs the batch form. The frame is cuDF's on a GPU and pandas' elsewhere."""
    return frame["origin"].str.upper() + "-" + frame["destination"].str.upper()


def flights(spark):
    rows = [
        ("lhr", "jfk", 51.47, -0.45, 40.64, -73.78),
        ("sin", "syd", 1.36, 103.99, -33.95, 151.18),
        ("sin", None, 1.36, 103.99, None, None),
    ]
    return spark.createDataFrame(rows, ["origin", "destination", "lat1", "lon1", "lat2", "lon2"])


def lengths(frame):
    return frame.select(
        route("origin", "destination").alias("route"),
        distance_km("lat1", "lon1", "lat2", "lon2").alias("km"),
    )


if __name__ == "__main__":
    with SparkSession.builder.getOrCreate() as session:
        lengths(flights(session)).show()
        print(distance_km.timings)
