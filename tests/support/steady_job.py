"""A job that keeps using a cached RDD, a shuffle and HDFS, and notes all that it computes.

Run as a script, it obeys files in its folder: `stop` ends it, `pause` idles it, and while `hold`
exists it runs tasks that wait for that file to go.
"""

import contextlib
import os
import subprocess
import sys
import time
import zlib
from operator import add
from pathlib import Path

PARTITIONS = 6


def _noting(folder, kind):
    def note(index, rows):
        with open(f"{folder}/computed", "a") as file:
            file.write(f"{kind} {index}\n")
        return rows

    return note


def _main(folder):
    from pyspark import SparkContext, StorageLevel

    def hold(_):
        (folder / f"held-{os.environ['SPARK_LOCAL_HOSTNAME']}").touch()
        while (folder / "hold").exists():
            time.sleep(0.1)

    sc = SparkContext()
    numbers = sc.parallelize(range(60_000), PARTITIONS)
    cached = numbers.mapPartitionsWithIndex(_noting(folder, "cached")).cache()
    twice = numbers.coalesce(2).mapPartitionsWithIndex(_noting(folder, "replicated"))
    twice.persist(StorageLevel.MEMORY_ONLY_2)
    pairs = cached.mapPartitionsWithIndex(_noting(folder, "shuffled")).map(lambda n: (n % 7, n))
    sums = pairs.reduceByKey(add, 1)
    lines = sc.textFile("/input", 1).coalesce(1).map(lambda line: zlib.crc32(line.encode()))
    while not (folder / "stop").exists():
        if (folder / "hold").exists():
            sc.parallelize(range(12), 12).foreach(hold)
        if not (folder / "pause").exists():
            answer = [cached.sum(), twice.sum(), sums.values().sum(), lines.sum()]
            with open(folder / "answers", "a") as file:
                print(*answer, file=file)
        time.sleep(1)
    sc.stop()


class SteadyJob:
    def __init__(self, folder, site, settings, text):
        from tests.support.commands import conf_flags

        self.folder = Path(folder)
        self.folder.mkdir()
        total = sum(range(60_000))
        self._right = f"{total} {total} {total} {sum(map(zlib.crc32, text.splitlines()))}"
        site.hdfs.write("/input", text)
        submit = Path(sys.executable).with_name("spark-submit")
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [submit, "--master", site.spark.url, *conf_flags(settings), __file__, folder],
                env=os.environ | site.hdfs.env | {"PYSPARK_DRIVER_PYTHON": sys.executable},
                stdout=log,
                stderr=log,
            )

    def _lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    @contextlib.contextmanager
    def told(self, word):
        (self.folder / word).touch()
        try:
            yield
        finally:
            (self.folder / word).unlink()

    def check(self):
        """It gives one more answer, all are right, and nothing was computed twice."""
        from tests.support.commands import wait_until

        before = len(self._lines("answers"))
        wait_until(lambda: len(self._lines("answers")) > before or self.process.poll(), 240)
        assert self.process.poll() is None, "\n".join(self._lines("log")[-40:])
        assert set(self._lines("answers")) == {self._right}
        computed = self._lines("computed")
        assert len(computed) == len(set(computed)) == 2 * PARTITIONS + 2, sorted(computed)

    def stop(self):
        (self.folder / "stop").touch()
        try:
            return self.process.wait(120)
        finally:
            self.process.kill()


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
