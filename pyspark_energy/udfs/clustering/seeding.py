"""Reduce k-means||'s weighted candidates to k starting centres, on the driver."""

from __future__ import annotations

import numpy as np

_LLOYD_STEPS = 30
# Several tries find a better start, and cost little while the candidates are few.
_TRIES = 8
_FEW_PRODUCTS = 10**7


def choose_centers(
    candidates: np.ndarray, weights: np.ndarray, k: int, random: np.random.Generator
) -> np.ndarray:
    """The best of a few runs of greedy k-means++ and Lloyd's iterations, on distinct points."""
    origin = candidates.mean(axis=0)
    points = candidates - origin
    norms = np.square(points).sum(axis=1)
    tries = _TRIES if points.size * k < _FEW_PRODUCTS else 1
    starts = (points[_greedy_start(points, norms, weights, k, random)] for _ in range(tries))
    runs = (_refine(points, norms, weights, start) for start in starts)
    return min(runs, key=lambda run: run[0])[1] + origin


def _squared_distances(points: np.ndarray, norms: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """By centre, then point."""
    gaps = np.square(centers).sum(axis=1)[:, None] - 2 * (centers @ points.T) + norms
    return np.maximum(gaps, 0.0)


def _greedy_start(
    points: np.ndarray, norms: np.ndarray, weights: np.ndarray, k: int, random: np.random.Generator
) -> list[int]:
    chosen: list[int] = []
    least = np.full(len(points), np.inf)
    while len(chosen) < k:
        chances = weights * least if chosen else weights.copy()
        chances[chosen] = 0.0
        if not chances.sum() > 0:
            chances = 1.0 - np.isin(np.arange(len(points)), chosen)
        trials = random.choice(len(points), 2 + int(np.log(k)), p=chances / chances.sum())
        outcomes = np.minimum(least, _squared_distances(points, norms, points[trials]))
        best = int((outcomes @ weights).argmin())
        chosen.append(int(trials[best]))
        least = outcomes[best]
    return chosen


def _refine(
    points: np.ndarray, norms: np.ndarray, weights: np.ndarray, centers: np.ndarray
) -> tuple[float, np.ndarray]:
    labels = None
    for _ in range(_LLOYD_STEPS):
        distances = _squared_distances(points, norms, centers)
        labels, before = distances.argmin(axis=0), labels
        if before is not None and np.array_equal(labels, before):
            break
        shares = (labels == np.arange(len(centers))[:, None]) * weights
        totals = shares.sum(axis=1, keepdims=True)
        centers = np.divide(shares @ points, totals, out=centers.copy(), where=totals > 0)
    return float(distances.min(axis=0) @ weights), centers
