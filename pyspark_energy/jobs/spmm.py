"""ParSpMM: multiply sparse matrices, with B resident."""

from pyspark_energy.jobs.matrices.command import matrix_job
from pyspark_energy.jobs.matrices.generator import SPARSE

JOB = matrix_job(SPARSE)
