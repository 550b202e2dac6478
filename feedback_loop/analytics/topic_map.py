"""Topics as discs on a page, with similar ones close together and none covering another or its name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from feedback_loop.analytics.topics import Topic
from search_core.vectors import Floats

Points = NDArray[np.float64]

WIDTH = 1040
SHADES = 5
_MAX_RADIUS, _MIN_RADIUS = 34, 5
_MAX_NAME = 20
_LETTER_WIDTH, _LINE_HEIGHT, _GAP = 6.6, 16, 6
_ROUNDS = 200


@dataclass(frozen=True)
class Disc:
    topic: Topic
    #: The start of the label, to go under the disc.
    name: str
    x: float
    y: float
    radius: float
    #: From 0, for no searches, to SHADES for the most.
    shade: int


@dataclass(frozen=True)
class TopicMap:
    width: int
    height: int
    discs: tuple[Disc, ...]


def topic_map(topics: Sequence[Topic], centroids: Floats) -> TopicMap:
    """The places depend on the catalogue alone, so the map keeps its shape from one period to another."""
    height = 220 + 8 * len(topics)
    if not topics:
        return TopicMap(WIDTH, height, ())
    topics = sorted(topics, key=lambda one: one.number)
    names = [_shortened(one.label) for one in topics]
    courses, most = np.array([one.courses for one in topics]), max(one.searches for one in topics) or 1.0
    radii = np.maximum(_MAX_RADIUS * np.sqrt(courses / courses.max()), _MIN_RADIUS)
    widths = np.maximum(2 * radii, [_LETTER_WIDTH * len(name) for name in names])
    boxes = np.column_stack([widths, 2 * radii + _LINE_HEIGHT]) + _GAP
    places = _separated(_flattened(centroids[[one.number for one in topics]]), boxes, np.array([WIDTH, height]))
    discs = (
        Disc(topic, name, x, y - _LINE_HEIGHT / 2, radius, math.ceil(SHADES * math.sqrt(topic.searches / most)))
        for topic, name, (x, y), radius in zip(topics, names, places.tolist(), radii.tolist(), strict=True)
    )
    return TopicMap(WIDTH, height, tuple(discs))


def _shortened(label: str) -> str:
    first = label.partition(", ")[0]
    return first if len(first) <= _MAX_NAME else first[: _MAX_NAME - 1].rstrip() + "…"


def _flattened(centroids: Floats) -> Points:
    """Principal components, refined by stress majorisation that weighs near pairs most. Both axes run from 0 to 1."""
    if len(centroids) < 3:
        return np.column_stack([np.linspace(0.3, 0.7, len(centroids)), np.full(len(centroids), 0.5)])
    centred = (centroids - centroids.mean(axis=0)).astype(np.float64)
    products = centred @ centred.T
    points = np.linalg.eigh(products)[1][:, :-3:-1]
    # In many dimensions all distances are much alike, so their ranks are used.
    ranks = (products.diagonal() - 2 * products).argsort().argsort()
    wanted = np.sqrt((ranks + ranks.T + 1) / (2 * len(points)))
    weights = (1 - np.eye(len(points))) / wanted**3
    for _ in range(_ROUNDS):
        offsets = points[:, None] - points
        pulls = weights * wanted / (np.linalg.norm(offsets, axis=2) + 1e-9)
        points = (weights @ points + np.einsum("ij,ijk->ik", pulls, offsets)) / weights.sum(axis=1, keepdims=True)
    return (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-9)


def _separated(points: Points, boxes: Points, page: Points) -> Points:
    """Overlapping boxes push each other apart along the axis where they overlap least."""
    low, high = boxes / 2, page - boxes / 2
    places = low + points * (high - low)
    order = np.arange(len(points))
    ties = 1e-6 * (order[:, None] - order)[..., None]
    for _ in range(2 * _ROUNDS):
        offsets = places[:, None] - places + ties
        overlaps = np.maximum(low[:, None] + low - np.abs(offsets), 0)
        pushes = np.sign(offsets) * overlaps * (overlaps <= overlaps[..., ::-1])
        if np.abs(pushes).max() < 0.5:
            break
        places = np.clip(places + 0.35 * pushes.sum(axis=1), low, high)
    return places
