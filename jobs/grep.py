"""spark-submit jobs/grep.py --input PATH --output PATH --pattern PATTERN"""

from pyspark_energy.jobs import launch

if __name__ == "__main__":
    launch("grep")
