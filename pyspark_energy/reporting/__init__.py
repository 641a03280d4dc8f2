"""Show a report: as text, JSON, CSV or a page, and in a notebook."""

from pyspark_energy.reporting.api import EnergyReport, report
from pyspark_energy.reporting.formats import FORMATS, render

__all__ = ["FORMATS", "EnergyReport", "render", "report"]
