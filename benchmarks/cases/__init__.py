"""One module a workload. Each has `CASES`, a list of `benchmarks.harness.Case`."""
