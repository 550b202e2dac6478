"""A few bits for each passage's vector, which rule out most passages for a fifth of the reading.

A vector is split into its part along the catalogue's mean, which is kept, and the rest. Of that only the side of some
random planes is kept. Two rests at the angle a lie on different sides of a share a / π of the planes, with an error
whose size is known whatever the model and the query.
"""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
import simsimd
from numpy.typing import NDArray

from search_core.tables import Tables

#: For each number of a vector. More would take longer to read than the passages that they rule out.
_PLANES = 1.5
#: Passages are sorted by their cosine to the mean, and cut into this many bands, so that one limit serves a band.
_BANDS = 16
#: Of n evenly spread planes, the number that part two vectors has a standard deviation of at most this times sqrt(n).
_NOISE = 0.39
#: In those deviations. One or two in a hundred passages at the very threshold are lost, and hardly any nearer one.
_MARGIN = 2.1
#: Of a cosine. It settles the case of a vector that has no rest.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Comparison:
    """Of one query with every passage."""

    #: The query's cosine to the mean.
    along: float
    #: How many planes part it from each of `Sketches.passages`, with a row for each band.
    parting: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Sketches(Tables):
    FOLDER = "sketches"

    #: The direction of the mean.
    axis: NDArray[np.int8]
    #: Their normals. The axis lies in every plane.
    planes: NDArray[np.int8]
    #: The numbers of the passages, band after band. The last is repeated to fill the bands.
    passages: NDArray[np.int32]
    #: Each band's lowest cosine to the axis, and then the last one's highest.
    edges: list[float]
    #: For each of `passages`, a bit for each plane.
    sides: NDArray[np.uint8]

    @classmethod
    def of(cls, vectors: NDArray[np.int8]) -> "Sketches":
        count, width = vectors.shape
        axis = _in_bytes(vectors.mean(axis=0))
        direction = axis / max(float(np.linalg.norm(axis)), 1)
        normals = np.linalg.qr(np.random.default_rng(0).normal(size=(round(_PLANES * width), width)))[0]
        planes = _in_bytes(normals - np.outer(normals @ direction, direction))
        along = 1 - np.asarray(simsimd.cosine(axis, vectors))
        order = np.pad(along.argsort(kind="stable").astype(np.int32), (0, -count % _BANDS), "edge")
        bands = order.reshape(_BANDS, -1)
        sides = [np.packbits(vectors[band] @ planes.T.astype(np.float32) > 0, axis=1) for band in bands]
        return cls(axis, planes, order, along[[*bands[:, 0], order[-1]]].tolist(), np.concatenate(sides))

    def compare(self, query: NDArray[np.int8]) -> Comparison:
        sides = np.packbits(np.asarray(simsimd.dot(query, self.planes)) > 0)
        parting = np.asarray(simsimd.hamming(sides, self.sides, "bin8"))
        return Comparison(1 - cast(float, simsimd.cosine(query, self.axis)), parting.reshape(len(self.edges) - 1, -1))

    def shortlist(self, comparison: Comparison, threshold: float) -> NDArray[np.int32]:
        """The passages whose cosine may reach the threshold."""
        along, count = comparison.along, len(self.planes)
        margin, at_edges = _MARGIN * _NOISE * math.sqrt(count), []
        for edge in self.edges:
            # The cosine that the two rests need, if the passage is at this edge.
            rests = math.sqrt(abs((1 - along * along) * (1 - edge * edge))) + _ROUNDING
            needed = (threshold - _ROUNDING - along * edge) / rests
            angle = math.acos(needed) if -1 < needed < 1 else math.pi * (needed < 0)
            at_edges.append(count * angle / math.pi + margin)
        limits = np.array(list(map(max, at_edges, at_edges[1:])))
        return self.passages.take((comparison.parting <= limits[:, None]).ravel().nonzero()[0])


def _in_bytes(floats: NDArray[np.float64]) -> NDArray[np.int8]:
    return np.rint(floats * (127 / np.abs(floats).max(initial=1e-9))).astype(np.int8)
