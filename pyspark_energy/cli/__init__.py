"""The commands of `pyspark-energy`, one module each. Nothing imports this package."""
