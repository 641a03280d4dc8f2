"""The slow and obvious k-means, and points for it."""

import numpy as np


def squared_distances(points, centers):
    return np.square(points[:, None] - np.asarray(centers)).sum(axis=2)


def assert_assigned(found, points, weights, centers):
    distances = squared_distances(points, centers)
    labels = distances.argmin(axis=1)
    shares = (labels == np.arange(len(centers))[:, None]) * (weights if len(weights) else 1.0)
    np.testing.assert_array_equal(found.labels, labels)
    np.testing.assert_allclose(found.distances, distances.min(axis=1), atol=1e-9)
    np.testing.assert_allclose(found.sums, np.c_[shares @ points, shares.sum(axis=1)], atol=1e-9)


def lloyd(points, centers, iterations):
    for _ in range(iterations):
        labels = squared_distances(points, centers).argmin(axis=1)
        centers = np.array([points[labels == n].mean(axis=0) for n in range(len(centers))])
    return centers


def blobs(each=40, seed=0):
    """Three tight clusters far apart, shuffled, and each point's cluster."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.repeat(np.arange(3), each))
    return 20 * np.eye(3, 4)[truth] + random.normal(size=(len(truth), 4)), truth


def best_cost(points, truth):
    return sum(np.square(points[truth == n] - points[truth == n].mean(0)).sum() for n in set(truth))
