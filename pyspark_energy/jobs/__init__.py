"""The packaged jobs: one module each, importable, and runnable from `run` or spark-submit."""

from pyspark_energy.jobs.runner import launch

__all__ = ["launch"]
