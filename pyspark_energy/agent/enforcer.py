"""Sets and undoes caps. Nothing is written to a device before its state is in the journal."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent import futures
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from pyspark_energy.hardware.limits.limiter import Bounds, Limiter, LimitFailed, State
from pyspark_energy.hardware.worker import Worker

if TYPE_CHECKING:
    from pyspark_energy.agent.audit import Audit
    from pyspark_energy.agent.journal import Journal

T = TypeVar("T")
_HUNG_S = 30
_NO_DEVICE = "this host has no such cappable device"


@dataclass(frozen=True)
class Held:
    limiter: Limiter
    asked_w: float
    watts: float
    """What the device read back."""


class Devices:
    """The cappable devices, for reading only. Each is touched by a thread of its own."""

    def __init__(self, limiters: Mapping[str, Sequence[Limiter]]) -> None:
        self.limiters = limiters
        self.held: dict[str, Held] = {}
        self.failures: dict[str, str] = {}
        """Why each limiter that refused a cap did so. It isn't asked again."""
        self._workers = {device: Worker(f"limit-{device}") for device in limiters}
        self._ranges: dict[str, tuple[Limiter, Bounds] | str] = {}

    @property
    def is_hung(self) -> bool:
        return any(worker.busy_s > _HUNG_S for worker in self._workers.values())

    def on_each(
        self, devices: Iterable[str], function: Callable[[str], T], wait_s: float
    ) -> dict[str, T]:
        """The results that came in time. A device that has been busy for longer is not asked."""
        calls = {
            device: worker.submit(partial(function, device))
            for device in devices
            if (worker := self._workers.get(device)) and worker.busy_s <= wait_s
        }
        done, late = futures.wait(calls.values(), wait_s)
        for call in late:
            call.cancel()
        return {device: call.result() for device, call in calls.items() if call in done}

    def ranges(
        self, devices: Collection[str], wait_s: float
    ) -> tuple[dict[str, tuple[Limiter, Bounds]], dict[str, str]]:
        """What each device allows, and why others allow nothing. A slow one's last word stands."""

        def look(device: str) -> None:
            try:
                self._ranges[device] = self.usable(device)
            except LimitFailed as error:
                self._ranges[device] = str(error)

        self.on_each(devices, look, wait_s if self._ranges else _HUNG_S)
        ranges, reasons = {}, {}
        for id in devices:
            known = (
                self._ranges.get(id, "it does not answer") if id in self.limiters else _NO_DEVICE
            )
            if isinstance(known, str):
                reasons[id] = known
            else:
                ranges[id] = known
        return ranges, reasons

    def found(self, limiter: Limiter) -> State:
        return limiter.snapshot()

    def usable(self, device: str) -> tuple[Limiter, Bounds]:
        """The device's best limiter that works, or LimitFailed with each one's reason."""
        reasons = []
        for limiter in self.limiters.get(device, ()):
            try:
                if limiter.key in self.failures:
                    raise LimitFailed(self.failures[limiter.key])
                return limiter, limiter.bounds(self.found(limiter))
            except LimitFailed as error:
                reasons.append(f"{limiter.mechanism}: {error}")
        raise LimitFailed("; ".join(reasons) or _NO_DEVICE)


class Enforcer(Devices):
    def __init__(
        self, limiters: Mapping[str, Sequence[Limiter]], journal: Journal, audit: Audit
    ) -> None:
        super().__init__(limiters)
        self.audit = audit
        self._journal = journal
        self._by_key = {limiter.key: limiter for chain in limiters.values() for limiter in chain}
        self.unrestored: dict[str, str] = {}
        """Why each limiter that should be back as it was found is not."""

    def found(self, limiter: Limiter) -> State:
        return self._journal.entries.get(limiter.key) or limiter.snapshot()

    def hold(self, device: str, watts: float, by: Sequence[Mapping[str, int]]) -> None:
        """Cap the device by its best limiter, going on to the next when one is locked."""
        while device not in self.held or self.held[device].asked_w != watts:
            limiter, _ = self.usable(device)
            found = self.found(limiter)
            if limiter.key not in self._journal.entries:
                try:
                    self._journal.record(limiter.key, found)
                except OSError as error:
                    raise LimitFailed(f"the journal can't be written: {error}") from None
            try:
                self.held[device] = Held(limiter, watts, limiter.apply(found, watts))
                self.unrestored.pop(limiter.key, None)
                self.audit("cap", limiter=limiter.key, watts=self.held[device].watts, by=by)
            except LimitFailed as error:
                self._give_up(device, limiter, error)

    def steer(self, device: str, drawn_w: float) -> None:
        if held := self.held.get(device):
            try:
                held.limiter.steer(self.found(held.limiter), held.watts, drawn_w)
            except LimitFailed as error:
                self._give_up(device, held.limiter, error)

    def _give_up(self, device: str, limiter: Limiter, error: LimitFailed) -> None:
        self.failures[limiter.key] = str(error)
        self.audit("failed", limiter=limiter.key, cause=str(error))
        self.held.pop(device, None)
        self._restore_device("the limiter failed", device)

    def release(self, device: str, reason: str) -> None:
        if held := self.held.get(device):
            self._restore(held.limiter.key, reason)
            self.held.pop(device, None)

    def restore_unheld(self, reason: str) -> list[str]:
        """Undo all that the journal records and no cap needs. Returns what was undone.

        What can't be undone stays in the journal, for `retry` or the next agent.
        """
        for key in self._journal.entries.keys() - self._by_key.keys():
            self._restore(key, reason)
        return self.restore_present(reason)

    def restore_present(self, reason: str, wait_s: float = _HUNG_S) -> list[str]:
        """The same, for the devices that are there."""
        restored = self.on_each(self.limiters, partial(self._restore_device, reason), wait_s)
        return [key for keys in restored.values() for key in keys]

    def retry(self, wait_s: float) -> None:
        if self.unrestored:
            self.restore_present("an earlier restore had failed", wait_s)
        self._journal.catch_up()

    def _restore_device(self, reason: str, device: str) -> list[str]:
        needed = self.held[device].limiter if device in self.held else None
        keys = [limiter.key for limiter in self.limiters[device] if limiter is not needed]
        return [key for key in keys if key in self._journal.entries and self._restore(key, reason)]

    def _restore(self, key: str, reason: str) -> bool:
        found = self._journal.entries[key]
        try:
            if key not in self._by_key:
                raise LimitFailed("the device is not there")
            self._by_key[key].restore(found)
        except (LimitFailed, KeyError) as error:
            if key not in self.unrestored:
                self.audit("restore-failed", limiter=key, cause=str(error))
            self.unrestored[key] = str(error)
            return False
        self.unrestored.pop(key, None)
        self._journal.forget(key)
        self.audit("restore", limiter=key, state=found, reason=reason)
        return True
