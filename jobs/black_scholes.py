"""spark-submit jobs/black_scholes.py --input PATH --output PATH"""

from pyspark_energy.jobs import launch

if __name__ == "__main__":
    launch("black-scholes")
