"""Sets and undoes caps. Nothing is written to a device before its state is in the journal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pyspark_energy.hardware.limits.limiter import Bounds, Limiter, LimitFailed, State

if TYPE_CHECKING:
    from pyspark_energy.agent.audit import Audit
    from pyspark_energy.agent.journal import Journal


@dataclass(frozen=True)
class Held:
    limiter: Limiter
    asked_w: float
    watts: float
    """What the device read back."""


class Devices:
    """The cappable devices, for reading only. Not thread-safe."""

    def __init__(self, limiters: Mapping[str, Sequence[Limiter]]) -> None:
        self.limiters = limiters
        self.held: dict[str, Held] = {}
        self.failures: dict[str, str] = {}
        """Why each limiter that refused a cap did so. It isn't asked again."""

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
        raise LimitFailed("; ".join(reasons) or "this host has no such cappable device")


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
                self.audit("cap", limiter=limiter.key, watts=self.held[device].watts, by=by)
            except LimitFailed as error:
                self._give_up(device, limiter, error)

    def steer(self, device: str, drawn_w: float) -> None:
        held = self.held[device]
        try:
            held.limiter.steer(self.found(held.limiter), held.watts, drawn_w)
        except LimitFailed as error:
            self._give_up(device, held.limiter, error)

    def _give_up(self, device: str, limiter: Limiter, error: LimitFailed) -> None:
        self.failures[limiter.key] = str(error)
        self.audit("failed", limiter=limiter.key, cause=str(error))
        self.held.pop(device, None)
        self.restore_unheld("the limiter failed")

    def release(self, device: str, reason: str) -> None:
        if self.held.pop(device, None):
            self.restore_unheld(reason)

    def restore_unheld(self, reason: str) -> list[str]:
        """Undo all that the journal records and no cap needs. Returns what was undone.

        What can't be undone stays in the journal, for the next call or the next agent.
        """
        needed = {held.limiter.key for held in self.held.values()}
        restored = []
        for key, found in list(self._journal.entries.items()):
            if key in needed:
                self.unrestored.pop(key, None)
                continue
            try:
                if key not in self._by_key:
                    raise LimitFailed("the device is not there")
                self._by_key[key].restore(found)
                self._journal.forget(key)
            except (LimitFailed, OSError, KeyError) as error:
                if key not in self.unrestored:
                    self.audit("restore-failed", limiter=key, cause=str(error))
                self.unrestored[key] = str(error)
            else:
                self.unrestored.pop(key, None)
                self.audit("restore", limiter=key, state=found, reason=reason)
                restored.append(key)
        return restored
