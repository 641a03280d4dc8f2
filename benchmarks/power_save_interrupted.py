"""Enter and leave power save during a job, killed at each step and rolled back from there.

    python -m benchmarks.power_save_interrupted

After each round the job's answers are right, nothing has been computed twice, and every file
reads back as it was written. The tests resume from each step instead, which is quicker.
"""

import tempfile
import time
from pathlib import Path

from tests.support.busy_site import BIG, ENTER, STEPS, SUBSTITUTE, busy_site


def timed(site, *words):
    started = time.perf_counter()
    site.must(*words, "--yes")
    return f"{time.perf_counter() - started:.0f} s"


def main():
    with tempfile.TemporaryDirectory() as folder, busy_site(Path(folder)) as site:
        site.add_file("/undisturbed", BIG)
        entered = timed(site, *ENTER)
        site.check(saving=True)
        print(f"undisturbed: entered in {entered}, left in {timed(site, 'exit')}", flush=True)
        site.check(saving=False)
        for step in STEPS:
            site.add_file(f"/{step}", BIG)
            site.kill_at(step, *ENTER, "--yes", once=site.signs(SUBSTITUTE, BIG)[step])
            print(f"killed at {step}: rolled back in {timed(site, 'exit')}", flush=True)
            site.check(saving=False)


if __name__ == "__main__":
    main()
