"""One course's corner of the concept graph: its concepts, the candidates around them, and what is known of each."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_core.ragged import Rows, spans
from search_core.vectors import Floats, standard

#: The measures of a candidate that stay the same in every round. The last two are 0 without votes.
FIXED = ("likeness", "contrast", "nearest", "link share", "links", "near votes", "vote trend")
#: Cosines lie close together. Scaled by this, the nearest concepts outweigh all the others.
_SHARPNESS = 10
#: What one of the course's own concepts counts as among votes, which run from -1 to 1.
_OWN_VOTE = 0.6


@dataclass(frozen=True)
class VectorGraph:
    #: Centred, and of length 1.
    vectors: Floats
    #: Each concept's neighbours, and how many concepts have it as one.
    starts: Rows
    neighbours: Rows
    degrees: Rows

    @classmethod
    def of(cls, vectors: Floats, edges: Rows) -> "VectorGraph":
        size = len(vectors)
        sources, targets = np.divmod(np.unique(edges[0].astype(np.int64) * size + edges[1]), size)
        return cls(vectors, sources.searchsorted(np.arange(size + 1)), targets, np.bincount(targets, minlength=size))

    def around(self, concepts: Rows) -> tuple[Rows, Rows]:
        """The neighbours of one concept after another, and for each its concept's place in `concepts`."""
        positions, lengths = spans(self.starts, concepts)
        return self.neighbours[positions], np.arange(len(concepts)).repeat(lengths)


@dataclass(frozen=True)
class Task:
    """Members are the course's concepts, and then the candidates."""

    members: Rows
    own: int
    vectors: Floats
    #: Whether each member has each candidate as a neighbour.
    links: NDArray[np.bool_]
    #: A row for each candidate, in standard deviations.
    fixed: Floats
    #: For each candidate, from -1 to 1, and 0 without votes.
    rewards: Floats

    @property
    def candidates(self) -> Rows:
        return self.members[self.own :]


def make_task(graph: VectorGraph, concepts: Rows, candidates: Rows, votes: Mapping[int, float]) -> Task:
    """`candidates` are in order, and none is among `concepts`. A candidate's own vote is no part of its measures."""
    members, own = np.concatenate([concepts, candidates]), len(concepts)
    vectors = graph.vectors[members]
    others, owners = graph.around(members)
    places = candidates.searchsorted(others).clip(max=len(candidates) - 1)
    links = np.zeros((len(members), len(candidates)), np.bool_)
    inside = candidates[places] == others
    links[owners[inside], places[inside]] = True

    outer, centre = vectors[own:], vectors[:own].mean(axis=0)
    near, count = outer @ vectors[:own].T, links[:own].sum(axis=0)
    measures = [
        outer @ centre,
        outer @ (centre - outer.mean(axis=0)),
        np.sort(near, axis=1)[:, -3:].mean(axis=1),
        np.sqrt(count / np.maximum(graph.degrees[candidates], 1)),
        np.log1p(count),
    ]
    rewards = np.array(
        [votes.get(one, 0) for one in candidates.tolist()] if votes else np.zeros(len(outer)), np.float32
    )
    fixed = np.zeros((len(FIXED), len(outer)), np.float32)
    fixed[: len(measures)] = standard(np.array(measures))
    if len(voted := np.flatnonzero(rewards)) > 2:
        # A few votes say little of the other candidates, so these grow with their number.
        fixed[len(measures) :] = (
            standard(_from_votes(outer, near, voted, rewards[voted])) * len(voted) / (len(voted) + 10)
        )
    return Task(members, own, vectors, links, fixed.T, rewards)


def _from_votes(outer: Floats, near: Floats, voted: Rows, rewards: Floats) -> Floats:
    """The mean vote nearby, and a ridge regression's prediction. Each leaves out the candidate's own vote."""
    kernel, own = outer @ outer[voted].T, np.exp(_SHARPNESS * near).sum(axis=1)
    weights = np.exp(_SHARPNESS * kernel)
    weights[voted, np.arange(len(voted))] = 0
    inverse = np.linalg.inv(kernel[voted] + np.eye(len(voted), dtype=np.float32))
    shares = inverse @ (rewards - rewards.mean())
    trend = kernel @ shares
    trend[voted] = rewards - rewards.mean() - shares / inverse.diagonal()
    return np.array([(weights @ rewards + _OWN_VOTE * own) / (weights.sum(axis=1) + own), trend])
