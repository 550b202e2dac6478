"""Rules out most of a set of vectors by a few numbers each, and never one that is near enough."""

import numpy as np
import simsimd

from search_core.ragged import Rows
from search_core.vectors import Floats, Vector, unit

#: Fewer leave many more vectors to compare in full, and more cost about as much as they save.
_AXES = 95
#: The axes only need to be good, since the bound holds for any.
_SAMPLE = 3000
#: So many vectors are held as floats at once.
_BLOCK = 1024
#: Well above the rounding errors of a bound and of a cosine.
_ROUNDING = 2e-3
#: A sketch is stored in one byte a number, since a scan mostly waits for memory.
_SCALE = 127


class CosineBounds:
    """A vector's sketch has its unit vector's parts along the set's principal axes, and the length of the rest.

    The product of two sketches is at least the vectors' cosine, since at best their rests point the same way.
    """

    def __init__(self, vectors: Vector) -> None:
        sample = unit(vectors[:: len(vectors) // _SAMPLE + 1])
        self._axes: Floats = np.ascontiguousarray(np.linalg.eigh(sample.T @ sample).eigenvectors[:, -_AXES:])
        self._sketches = np.empty((len(vectors), self._axes.shape[1] + 1), np.int8)
        #: The furthest that storing has moved a sketch.
        self._error = 0.0
        for start in range(0, len(vectors), _BLOCK):
            parts = unit(vectors[start : start + _BLOCK]) @ self._axes
            rests = np.sqrt(np.maximum(1 - np.square(parts).sum(axis=1), 0))
            exact = _SCALE * np.column_stack([parts, rests])
            self._sketches[start : start + _BLOCK] = stored = np.rint(exact)
            self._error = max(self._error, float(np.linalg.norm(stored - exact, axis=1).max()) / _SCALE)

    def may_reach(self, query: Vector, cosine: float) -> Rows:
        """In order, every vector with at least this cosine, and some that have less."""
        floats = query.astype(np.float32)
        parts, square = floats.dot(self._axes), float(floats.dot(floats))
        if not square or not len(self._sketches):
            return np.arange(len(self._sketches))
        # No part is longer than the whole, so the sketch of a unit vector fits the same scale as the others.
        exact = np.empty(len(parts) + 1, np.float32)
        exact[:-1], exact[-1] = parts, max(square - float(parts.dot(parts)), 0) ** 0.5
        exact *= _SCALE / square**0.5
        rounded = np.rint(exact)
        exact -= rounded
        error = float(exact.dot(exact)) ** 0.5 / _SCALE
        least = _SCALE**2 * (cosine - self._error - error * (1 + self._error) - _ROUNDING)
        products = np.asarray(simsimd.dot(self._sketches, rounded.astype(np.int8), out_dtype="float32"))
        return (products >= least).nonzero()[0]
