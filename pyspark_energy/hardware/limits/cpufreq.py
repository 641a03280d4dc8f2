"""A package's highest frequency, where it has no power limit or that is locked.

cpufreq bounds frequency, not watts. So the first frequency is a guess, which the package's meter
then corrects until the draw settles at the cap.
"""

from __future__ import annotations

import re
import time
from pathlib import Path

from pyspark_energy.hardware import sysfs
from pyspark_energy.hardware.limits import limiter
from pyspark_energy.hardware.limits.limiter import Bounds, Limiter, LimitFailed, State

_UNRATED_W = 1000.0
_SETTLE_S = 0.5


def policies_by_package(root: Path) -> dict[int, list[Path]]:
    """The policies whose CPUs all lie in one package."""
    cpus = root / "devices/system/cpu"
    found: dict[int, list[Path]] = {}
    for policy in sysfs.in_number_order(cpus.glob("cpufreq/policy*")):
        related = re.findall(r"\d+", sysfs.optional_text(policy / "related_cpus"))
        ids = {sysfs.optional_int(cpus / f"cpu{n}/topology/physical_package_id") for n in related}
        packages = [id for id in ids if id is not None]  # an offline CPU has no topology
        if len(packages) == 1:
            found.setdefault(packages[0], []).append(policy)
    return found


def _set_and_await(targets: dict[Path, int]) -> None:
    """The kernel applies a change through queued work, and rounds it down to a real step."""
    changed = {path: khz for path, khz in targets.items() if sysfs.optional_int(path) != khz}
    before = {path: sysfs.optional_int(path) for path in changed}
    for path, khz in changed.items():
        limiter.write(path, khz)
    deadline = time.monotonic() + _SETTLE_S
    for path, khz in changed.items():
        while (now := limiter.read(path)) > khz or now == before[path] and now < 0.9 * khz:
            if time.monotonic() > deadline:
                raise LimitFailed(f"{path} reads {now} after {khz} was written")
            time.sleep(0.01)


class CpufreqLimiter(Limiter):
    mechanism = "cpufreq"

    def __init__(
        self, package: int, policies: list[Path], rated_w: float | None, metered: bool
    ) -> None:
        self.key = f"cpufreq:{package}"
        self._policies = {policy.name: policy for policy in policies}
        self._rated_w = rated_w
        self._metered = metered
        self._speed = 1.0

    def snapshot(self) -> State:
        return {
            name: limiter.read(policy / "scaling_max_freq")
            for name, policy in self._policies.items()
        }

    def bounds(self, found: State) -> Bounds:
        if not (self._rated_w or self._metered):
            raise LimitFailed(
                "with no meter and no rating, watts can't be turned into a frequency; "
                "start the agent with --package-watts"
            )
        return Bounds(0, self._rated_w, self._rated_w or _UNRATED_W)

    def _run_at(self, found: State, speed: float) -> None:
        targets, slowest = {}, 1.0
        for name, policy in self._policies.items():
            lowest = min(limiter.read(policy / "scaling_min_freq"), found[name])
            targets[policy / "scaling_max_freq"] = max(lowest, round(found[name] * min(speed, 1)))
            slowest = min(slowest, lowest / max(found[name], 1))
        _set_and_await(targets)
        self._speed = min(1.0, max(speed, slowest))

    def apply(self, found: State, watts: float) -> float:
        # Power goes roughly with the square of frequency over a CPU's working range.
        self._run_at(found, (watts / self._rated_w) ** 0.5 if self._rated_w else self._speed)
        return watts

    def steer(self, found: State, watts: float, drawn_w: float) -> None:
        if drawn_w > 0 and not 0.95 * watts <= drawn_w <= watts:
            self._run_at(found, self._speed * min(1.1, max(0.8, (0.975 * watts / drawn_w) ** 0.5)))

    def restore(self, found: State) -> None:
        self._speed = 1.0
        missing = found.keys() - self._policies.keys()
        _set_and_await(
            {p / "scaling_max_freq": found[n] for n, p in self._policies.items() if n in found}
        )
        if missing:
            raise LimitFailed(f"the CPUs of {', '.join(sorted(missing))} are offline")
