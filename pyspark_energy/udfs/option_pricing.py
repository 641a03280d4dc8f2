"""`black_scholes`, the column UDF."""

from __future__ import annotations

from pyspark_energy.udfs.lazy_function import LazyUDF
from pyspark_energy.udfs.option_kernel import BLACK_SCHOLES

black_scholes = LazyUDF(BLACK_SCHOLES.function, "double", lambda _: BLACK_SCHOLES)
