"""spark-submit jobs/bmm.py --input PATH --right PATH --output PATH"""

from pyspark_energy.jobs import launch

if __name__ == "__main__":
    launch("bmm")
