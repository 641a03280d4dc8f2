"""Multiply dense matrices in blocks, with B resident."""

from pyspark_energy.jobs.matrices.command import matrix_job
from pyspark_energy.jobs.matrices.generator import DENSE

JOB = matrix_job(DENSE)
