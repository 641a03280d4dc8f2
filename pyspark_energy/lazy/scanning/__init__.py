"""The worker-side scan: Python workers read their own splits, so records never cross the JVM."""

from pyspark_energy.lazy.scanning.source import Scan, scan
from pyspark_energy.lazy.scanning.text_reader import TextBlock

__all__ = ["Scan", "TextBlock", "scan"]
