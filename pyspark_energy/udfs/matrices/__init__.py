"""The parts of `udfs.matmul`: block rows of A against resident column panels of B."""
