"""The bytes that real Spark's tasks will read, as the controller is told of them."""

import json
import sys

import pytest

from testbed.commands import conf_flags, energy

JOB = """
import random
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
sc, text = spark.sparkContext, lambda n: random.randbytes(n).hex()
for name, lines in {"a": 900, "b": 100}.items():
    open(f"{name}.txt", "w").write("".join(f"{text(50)}\\n" for _ in range(lines)))
rows = spark.read.text(["a.txt", "b.txt"]).selectExpr("value", "input_file_name() like '%b.txt' a")
rows.repartitionByRange(2, "a").write.format("noop").mode("append").save()
spark.conf.set("spark.sql.adaptive.enabled", False)
rows.repartitionByRange(2, "a").write.format("noop").mode("append").save()
sc.textFile("a.txt,b.txt", 1).count()
sc.parallelize([(n < 900, text(50)) for n in range(1000)], 1).partitionBy(2, int).count()
"""


@pytest.mark.spark
@pytest.mark.compat
@pytest.mark.clusters
def test_files_and_shuffles_have_sizes_and_other_sources_none(tmp_path):
    (tmp_path / "job.py").write_text(JOB)
    (python := tmp_path / "python").write_text(f'#!/bin/sh\ntee heard | {sys.executable} "$@"\n')
    python.chmod(0o755)
    settings = {"python": python, "agent.private": "false"}
    settings |= {"capping.mode": "dry-run", "capping.profile": "caps.json"}
    flags = conf_flags({f"spark.energy.{key}": value for key, value in settings.items()})
    done = energy("submit", "--quiet", "--master", "local[1]", *flags, "job.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
    heard = map(json.loads, (tmp_path / "heard").read_text().splitlines())
    stages = [one for one in heard if one["type"] == "stageStart"]
    assert "sizes" not in stages.pop(-2)
    assert stages[-2]["sizes"] == [90_900, 10_100]
    assert all(len(one["sizes"]) == one["tasks"] for one in stages)
    pairs = [sorted(one["sizes"]) for one in stages if one["tasks"] == 2]
    assert len(pairs) >= 4 and all(5 * small < large < 13 * small for small, large in pairs)
