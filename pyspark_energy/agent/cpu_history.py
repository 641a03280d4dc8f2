"""The CPU load of a host, a user or a client, over the last few seconds."""

from __future__ import annotations

from collections import deque

_WINDOW_S = 3.0
# Clients that hold a cap report every second, so the window ends where all have reported.
_LAG_S = 1.2


class CpuHistory:
    """The last few seconds of a cumulative CPU time."""

    def __init__(self) -> None:
        self._points: deque[tuple[float, float]] = deque()

    def add(self, now_s: float, cpu_s: float) -> None:
        if len(self._points) > 1 and now_s - self._points[-2][0] < 0.05:
            self._points.pop()  # bounds the history of a client that reports without pause
        self._points.append((now_s, cpu_s))
        while len(self._points) > 2 and self._points[1][0] < now_s - _WINDOW_S - _LAG_S:
            self._points.popleft()

    def _at(self, when_s: float) -> float:
        before = self._points[0]
        for point in self._points:
            if point[0] >= when_s:
                span_s = point[0] - before[0]
                share = (when_s - before[0]) / span_s if span_s else 0.0
                return before[1] + (point[1] - before[1]) * share
            before = point
        return before[1]

    def cores(self, now_s: float) -> float:
        if not self._points:
            return 0.0
        end_s = now_s - _LAG_S
        return max(0.0, self._at(end_s) - self._at(end_s - _WINDOW_S)) / _WINDOW_S
