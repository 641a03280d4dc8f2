"""Have Spark write a log in each codec to FOLDER/done, and copy each to FOLDER/live as it grows."""

import shutil
import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.functions import udf

folder = Path(sys.argv[1])
for name in ("done", "live"):
    (folder / name).mkdir()

for codec in ("lz4", "snappy", "lzf", "zstd", "plain"):
    spark = (
        SparkSession.builder.master("local[2]")
        .appName(codec)
        .config("spark.ui.enabled", "false")
        .config("spark.eventLog.enabled", "true")
        .config("spark.eventLog.dir", (folder / "done").as_uri())
        .config("spark.eventLog.compress", codec != "plain")
        .config("spark.eventLog.compression.codec", "zstd" if codec == "plain" else codec)
        .config("spark.eventLog.rolling.enabled", codec == "zstd")
        .config("spark.sql.warehouse.dir", str(folder / "warehouse"))
        .config("spark.store.signing.key", "hunter2XYZ")
        .getOrCreate()
    )
    context = spark.sparkContext
    context.addJobTag("from-context")
    context.setJobDescription("load hunter2XYZ")
    spark.range(0, 100, 1, 12).collect()
    if codec == "plain":
        if int(spark.version[0]) >= 4:
            spark.addTag("from-session")
        double = udf(lambda value: 2 * value, "long", useArrow=False)
        spark.range(0, 10, 1, 1).select(double("id")).collect()
        context.parallelize(range(10), 1).sum()
    context._jsc.sc().listenerBus().waitUntilEmpty()
    [log] = (folder / "done").glob(f"[!.]*{context.applicationId[1:]}*")
    (shutil.copytree if log.is_dir() else shutil.copy)(log, folder / "live" / log.name)
    spark.stop()
