"""Changes that would save energy. docs/advice.md describes each rule."""

from pyspark_energy.accounting.advice.rank import advise

__all__ = ["advise"]
