"""A metered application in a process of its own, which runs one stage for each line it is sent.

It is there to be capped and to be killed.
"""

import contextlib
import json
import select
import subprocess
import sys
import time
from functools import partial

import psutil

from testbed.rig.waiting import work_function
from testbed.standalone import QUICK_EXECUTORS


class Application:
    def __init__(self, settings, partitions, log, waits_in=""):
        """Tasks wait out their work on the rig whose folder is `waits_in`, or else sleep."""
        settings = {key: str(value) for key, value in {**QUICK_EXECUTORS, **settings}.items()}
        command = [sys.executable, "-m", __name__, json.dumps(settings), str(partitions), waits_in]
        with open(log, "a") as errors:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
            )
        self._log = log
        self.id = self._answer()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        started, driver = self._descendants(), self.driver
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(60 if driver else 0)  # PySpark can't stop without its JVM
        for process in started:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()

    def begin_stage(self, tasks):
        """`tasks` are their seconds of work."""
        print(json.dumps(tasks), file=self._process.stdin, flush=True)

    def end_stage(self):
        """For each task: its `answer` and `attempt`."""
        tasks = self._answer()
        assert [task["answer"] for task in tasks] == [n * n for n in range(len(tasks))]
        return tasks

    def run_stage(self, tasks):
        self.begin_stage(tasks)
        return self.end_stage()

    @property
    def stage_has_ended(self):
        return bool(select.select([self._process.stdout], [], [], 0)[0])

    @property
    def driver(self):
        return named(self._descendants(), "org.apache.spark.deploy.SparkSubmit")

    @property
    def controller(self):
        return named(self._descendants(), "pyspark_energy.capping")

    def _descendants(self):
        with contextlib.suppress(psutil.Error):
            return psutil.Process(self._process.pid).children(recursive=True)
        return []

    def _answer(self):
        line = self._process.stdout.readline()
        assert line, f"the application ended. Its log ends:\n{self._log.read_text()[-3000:]}"
        return json.loads(line)


def named(processes, word):
    """The process that has this word on its command line, or None."""
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if word in process.cmdline():
                return process
    return None


def _serve(settings, partitions, waits_in):
    from pyspark import SparkConf, SparkContext, TaskContext

    from pyspark_energy.spark import configuration, jar
    from pyspark_energy.spark.runtime import find_spark

    wait = work_function(waits_in) if waits_in else time.sleep

    def work(tasks, number):
        wait(tasks[number])
        return {"answer": number * number, "attempt": TaskContext.get().attemptNumber()}

    # A bare SparkContext starts in half the time of a session.
    settings |= configuration.metering(settings, jar.build(find_spark()))
    with SparkContext(conf=SparkConf().setAll(settings.items())) as context:
        numbers = context.parallelize(range(partitions), partitions).cache()
        print(json.dumps(context.applicationId), flush=True)
        for line in sys.stdin:
            results = numbers.map(partial(work, json.loads(line)))
            print(json.dumps(results.collect()), flush=True)


if __name__ == "__main__":
    _serve(json.loads(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
