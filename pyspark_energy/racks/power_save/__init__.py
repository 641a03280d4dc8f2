"""Suspend and wake hosts under a running Spark and HDFS."""
