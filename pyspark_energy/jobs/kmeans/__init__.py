"""Cluster points from Parquet, delimited text or LIBSVM files."""

from pyspark_energy.jobs.kmeans.command import JOB as JOB
