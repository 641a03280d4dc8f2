"""The parts of `udfs.kmeans`. Only `params` and `saving` import PySpark."""
