"""Time `plan` on 1,000 hosts and a million blocks, from start to exit, and check its answer.

python -m benchmarks.plan_scale
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.support.commands import energy
from tests.support.power_site import cluster_file

BLOCK_BYTES = 128 * 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--blocks", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    big = np.array([f"big-{number:04}" for number in range(args.hosts * 9 // 10)])
    small = [f"small-{number:04}" for number in range(args.hosts - len(big))]
    suspend = 4 * len(small)
    random = np.random.default_rng(1)
    strides = random.integers(1, len(big) // 2, (args.blocks, 3))
    strides[:, 0] = random.integers(0, len(big), args.blocks)
    holders = strides.cumsum(axis=1) % len(big)

    def stranded(asleep):
        return int(np.isin(big, asleep)[holders].all(axis=1).sum())

    with tempfile.TemporaryDirectory() as folder:
        cluster, listing = Path(folder, "cluster.toml"), Path(folder, "blocks.csv")
        cluster.write_text(cluster_file(big.tolist(), small))
        with listing.open("w") as file:
            file.write("# pyspark-energy blocks format 1\n")
            file.write("bytes,hosts,replication,units_needed,path\n")
            for number, hosts in enumerate(big[holders].tolist()):
                file.write(f'{BLOCK_BYTES},{" ".join(hosts)},3,1,"/data/part-{number}.parquet"\n')
        words = ["--cluster", cluster, "--blocks", listing, "--suspend", suspend, "--alpha", 4]
        seconds = []
        for _ in range(args.runs):
            started = time.perf_counter()
            done = energy("plan", *words, "--max-copy-gb", 1e6, check=True)
            seconds.append(time.perf_counter() - started)
    plan = json.loads(done.stdout)
    assert len(set(plan["suspend"])) == suspend
    assert plan["copy_bytes"] == stranded(plan["suspend"]) * BLOCK_BYTES
    print(
        f"{args.hosts:,} hosts, {args.blocks:,} blocks, {suspend} suspended: "
        f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"
    )
    at_random = stranded(random.choice(big, suspend, replace=False))
    print(f"Blocks to copy: {plan['copy_blocks']:,}; for hosts taken at random, {at_random:,}")


if __name__ == "__main__":
    main()
