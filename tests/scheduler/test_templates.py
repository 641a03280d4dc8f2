"""The YARN and Kubernetes templates can't run here, but their keys can be checked against Spark."""

import zipfile
from pathlib import Path

import pytest

from pyspark_energy.bridge.runtime import find_spark
from pyspark_energy.bridge.submit_arguments import read_properties

CONF = Path(__file__).parents[2] / "conf"


def classes_that_define_settings(module):
    [path] = find_spark().jars.glob(f"spark-{module}_*.jar")
    with zipfile.ZipFile(path) as jar:
        names = (name for name in jar.namelist() if "config" in name.lower())
        return b"".join(jar.read(name) for name in names)


@pytest.mark.compat
@pytest.mark.parametrize("manager", ["yarn", "kubernetes"])
def test_every_key_is_one_that_spark_defines(manager):
    defined = classes_that_define_settings("core") + classes_that_define_settings(manager)
    settings = read_properties(CONF / f"racks-{manager}.conf")
    keys = {key.removesuffix("pyspark-energy/rack") for key in settings} - {"spark.master"}
    assert [key for key in keys if key.encode() not in defined] == []
    assert list(settings.values()).count("low-power") == 2
