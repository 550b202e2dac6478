"""Lays out a path's steps in layers, each teacher above its readers, with no edge running behind a box."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

_BOX_HEIGHT = 68
_LAYER = _BOX_HEIGHT + 46
_GAP = 10
_LANE = 4
_ARROW = 7
_MARGIN = 4

#: For each step's number, in order, the numbers of the later steps that need it.
Readers = Mapping[int, Sequence[int]]


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class PathDiagram:
    width: float
    height: float
    boxes: dict[int, Box]
    #: SVG path data: the lines that leave each teacher, and the arrowheads.
    lines: dict[int, str]
    arrows: str


def lay_out(readers: Readers, *, abreast: int, box_width: int) -> PathDiagram:
    """A teacher's edges share one lane through each layer that they skip, so the width stays bounded."""
    layer_of = _layers(readers, abreast)
    last = {step: max((layer_of[one] for one in own), default=0) for step, own in readers.items()}
    layers = [
        {
            step: box_width if layer_of[step] == layer else _LANE
            for step in readers
            if layer_of[step] == layer or layer_of[step] < layer < last[step]
        }
        for layer in range(max(layer_of.values()) + 1)
    ]
    width = max(sum(sizes.values()) + _GAP * (len(sizes) - 1) for sizes in layers) + 2 * _MARGIN
    boxes, below = {}, dict[int, float]()
    lines = dict.fromkeys((step for step in readers if readers[step]), "")
    for layer, sizes in reversed(list(enumerate(layers))):
        ends = {
            step: [one for one in below if one == step or (one in readers[step] and layer_of[one] == layer + 1)]
            for step in sizes
        }
        wanted = {step: fmean([below[one] for one in own] or [width / 2]) for step, own in ends.items()}
        centres, top = _spread(sizes, wanted, width), _MARGIN + layer * _LAYER
        for step, x in centres.items():
            if layer_of[step] == layer:
                boxes[step] = Box(x - box_width / 2, top, box_width, _BOX_HEIGHT)
            else:
                lines[step] += f"M{x} {top - _ARROW}v{_BOX_HEIGHT + _ARROW}"
            for one in ends[step]:
                lines[step] += _curve(x, top + _BOX_HEIGHT, below[one], top + _LAYER - _ARROW)
        below = centres
    taught = [boxes[step] for step in sorted({one for own in readers.values() for one in own})]
    arrows = "".join(f"M{box.x + box.width / 2} {box.y}l-5 -{_ARROW + 1}h10z" for box in taught)
    return PathDiagram(width, (len(layers) - 1) * _LAYER + _BOX_HEIGHT + 2 * _MARGIN, boxes, lines, arrows)


def _layers(readers: Readers, abreast: int) -> dict[int, int]:
    """Each step lies as near its readers as there is room, which keeps edges short."""
    heights: dict[int, int] = {}
    for step in reversed(list(readers)):
        height = max((heights[one] + 1 for one in readers[step]), default=0)
        while list(heights.values()).count(height) == abreast:
            height += 1
        heights[step] = height
    return {step: max(heights.values()) - height for step, height in heights.items()}


def _spread(sizes: Mapping[int, int], wanted: Mapping[int, float], width: float) -> dict[int, float]:
    """Centres near those wanted: the mean of making room by pushing right and by pushing left."""
    order = sorted(sizes, key=wanted.__getitem__)
    *lefts, end = accumulate((sizes[step] + _GAP for step in order), initial=_MARGIN)
    packed = [left + sizes[step] / 2 for step, left in zip(order, lefts, strict=True)]
    slack = width - _MARGIN - (end - _GAP)
    shifts = [min(max(wanted[step] - x, 0), slack) for step, x in zip(order, packed, strict=True)]
    return {step: round(packed[at] + (max(shifts[: at + 1]) + min(shifts[at:])) / 2) for at, step in enumerate(order)}


def _curve(x: float, y: float, to_x: float, to_y: float) -> str:
    return f"M{x} {y}C{x} {to_y - 10} {to_x} {y + 10} {to_x} {to_y}"
