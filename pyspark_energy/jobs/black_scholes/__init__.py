"""Price European options from PARSEC text, CSV or Parquet."""

from pyspark_energy.jobs.black_scholes.command import JOB as JOB
from pyspark_energy.jobs.black_scholes.pricing import price

__all__ = ["price"]
