"""k-means on 1M x 34 vectors in Parquet, 20 iterations, loading included, against MLlib."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pyspark.ml import clustering

from benchmarks.harness import Baseline, Case
from benchmarks.native_blas import require_native_blas
from pyspark_energy.jobs.runner import generate
from pyspark_energy.udfs import KMeans

SHARED = {"maxIter": 20, "tol": 0.0, "initMode": "random", "seed": 1}


@dataclass(frozen=True)
class Input:
    path: str
    start: list
    """The random points that MLlib starts from. We start there too, to end at the same centres."""


def points_at(folder, scale):
    path = folder.with_name(f"kmeans-points-{scale:g}")  # The cases share their input.
    if not path.exists():
        generate("kmeans", path, ["--points", str(round(1_000_000 * scale))])
    return str(path)


def prepare(k, spark, folder, scale):
    require_native_blas(spark)
    path = points_at(folder, scale)
    start = clustering.KMeans(k=k, **SHARED).setMaxIter(0).fit(spark.read.parquet(path))
    return Input(path, start.clusterCenters())


def ours(spark, data):
    kmeans = KMeans(k=len(data.start), initialCenters=data.start, **SHARED)
    return kmeans.fit(spark.read.parquet(data.path))


def mllib(solver, spark, data):
    kmeans = clustering.KMeans(k=len(data.start), solver=solver, **SHARED)
    return kmeans.fit(spark.read.parquet(data.path))


def same(one, other):
    centers = one.clusterCenters(), other.clusterCenters()
    return one.summary.numIter == other.summary.numIter and np.allclose(*centers, rtol=1e-9)


BASELINES = [
    Baseline("MLlib", partial(mllib, "auto"), 6, repeats=2),
    Baseline('MLlib, `solver="block"`', partial(mllib, "block"), 6, repeats=2),
]
CASES = [
    Case(f"kmeans-{k}", f"k-means, 1M x 34, k = {k}", partial(prepare, k), ours, BASELINES, same)
    for k in (5, 40)
]
