#!/usr/bin/env python3
"""Fetch the NameNode and DataNode that match Spark's Hadoop client, and print the jar's path.

The HDFS tests need them, and Spark's jars lack them. Maven does the fetching, once, so its own
settings for mirrors and proxies apply.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pyspark_energy.bridge.runtime import find_spark
from pyspark_energy.model.errors import EnergyError
from pyspark_energy.model.folders import cache_folder

COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"


def fetch() -> Path:
    client = next(find_spark().jars.glob("hadoop-client-api-*.jar"), None)
    if client is None:
        raise EnergyError("this Spark has no Hadoop client; use the one that pip installs")
    version = client.stem.removeprefix("hadoop-client-api-")
    jar = cache_folder() / f"hadoop-client-minicluster-{version}.jar"
    if jar.is_file():
        return jar
    if not shutil.which("mvn"):
        raise EnergyError(f"Maven is needed to fetch {jar.name}; install it, or save that as {jar}")
    with tempfile.TemporaryDirectory(dir=jar.parent) as folder:
        artifact = f"-Dartifact=org.apache.hadoop:hadoop-client-minicluster:{version}"
        command = ["mvn", "-q", "-B", COPY, artifact, f"-DoutputDirectory={folder}"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise EnergyError(f"Maven could not fetch {jar.name}: {done.stdout.strip()[:500]}")
        Path(folder, jar.name).replace(jar)
    return jar


if __name__ == "__main__":
    try:
        print(fetch())
    except EnergyError as error:
        sys.exit(f"fetch_minicluster: {error}")
