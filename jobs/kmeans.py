"""spark-submit jobs/kmeans.py --input PATH --k K --output PATH"""

from pyspark_energy.jobs import launch

if __name__ == "__main__":
    launch("kmeans")
