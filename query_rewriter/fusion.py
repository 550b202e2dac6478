"""What an engine retrieved to the match set, with a score for each course. It depends on the text alone."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from es_plugin.engine import DEPTH, NO_ROWS, Probe, Retrieval
from query_rewriter.expansion import Expanded
from search_core.analysis import fold, words
from search_core.bundle import Bundle
from search_core.ragged import Rows, Scores, distinct
from search_core.rewrite import Clause, LinkedEntity
from search_core.settings import Ranking
from search_core.topics import distributions
from search_core.vectors import Floats, Vector, cosines, quantize, unit
from search_core.view import CatalogueView

_MAX_ALTERNATIVE_LIFT = 2.0
#: With fewer matches than this, so many of the nearest courses match too, if they are well above chance.
_FEW = 40
_SHORT = 3
#: A course about another sense of a name loses this many times what one about the same sense gains.
_OTHER_SENSE = np.float32(-10)
_TAG_WEIGHT = 0.15
#: A course's opening says what it is about; a later passage may be an aside.
_OPENING_SHARE = 0.4
_NEIGHBOURS = 6
_CODE_BONUS = 20.0
#: A course with only some of the words must come this near to the best BM25 score, or to the threshold.
_PARTIAL_SHARE = 0.5
_PARTIAL_DEVIATIONS = 1.0


@dataclass(frozen=True)
class Matches:
    rows: Rows
    #: Named parts of each row's score, in standard deviations of chance similarity.
    parts: dict[str, Scores]

    @property
    def scores(self) -> Scores:
        return sum(self.parts.values(), np.zeros(len(self.rows), np.float32))

    def take(self, positions: Rows) -> "Matches":
        return Matches(self.rows[positions], {name: part[positions] for name, part in self.parts.items()})


@dataclass(frozen=True)
class Reading:
    """A clause with all that its vector adds. Without one, it is searched by words alone."""

    clause: Clause
    vector: Vector | None = None
    #: The vector, centred.
    direction: Floats | None = None
    entities: dict[int, LinkedEntity] = field(default_factory=dict)
    rivals: tuple[int, ...] = ()
    keywords: list[int] = field(default_factory=list)
    expanded: Expanded | None = None

    @property
    def is_strict(self) -> bool:
        """Only the engine can then vouch for a course."""
        return any(slot.required for slot in self.clause.slots)

    @property
    def brevity(self) -> float:
        """From 1 down. A long query has words enough of its own, and gains less from what is inferred."""
        return min(1, _SHORT / max(1, sum(not slot.optional for slot in self.clause.slots)))


def knows_a_word(clause: Clause, view: CatalogueView) -> bool:
    """A text with no word of the catalogue or the dictionary may be nonsense."""
    choices = (choice for slot in clause.slots for choice in slot.alternatives)
    return any(view.vocabulary.is_word(fold(word)) for choice in choices for word in words(choice.text))


def probe_for(reading: Reading, bundle: Bundle, view: CatalogueView, ranking: Ranking) -> Probe:
    calibration = bundle.manifest.calibration
    known, spread = knows_a_word(reading.clause, view), calibration.cosine_spread
    threshold = calibration.threshold if known else calibration.nonsense_threshold
    reach = max(threshold - _PARTIAL_DEVIATIONS * spread, calibration.floor) if known else threshold
    weights, raised = {"title": ranking.title_words, "body": 1.0, "tags": _TAG_WEIGHT}, ranking.strictness * spread
    return Probe(reading.clause.slots, weights, reading.vector, threshold + raised, reach + raised)


def fuse(
    reading: Reading,
    probe: Probe,
    found: Retrieval,
    allowed: NDArray[np.bool_],
    bundle: Bundle,
    ranking: Ranking,
    prior: Scores,
) -> Matches:
    """A course that is not `allowed` has no part in the set, and is never the best that others are measured by."""
    named = np.array([row for code in reading.clause.codes for row in bundle.columns.codes[code]], np.int64)
    certain, shown = distinct(found.complete, found.near, named), allowed[found.best]
    certain, best, scores = certain[allowed[certain]], found.best[shown], found.scores[shown]
    if len(certain) < _FEW and probe.vector is not None and probe.reach < probe.threshold and not reading.is_strict:
        certain = distinct(certain, _nearest(probe.vector, probe.reach, allowed, bundle))
    rows = distinct(certain, best, _proposed(reading, allowed))
    if not len(rows):
        return Matches(rows, {})
    at_best = rows.searchsorted(best)
    matched, retrieved = np.zeros((2, len(rows)), np.bool_)
    matched[rows.searchsorted(certain)] = True
    parts = {"words": np.zeros(len(rows), np.float32), "prior": prior[rows]}

    if len(best):
        top, floor = scores[0], found.scores[-1] if len(found.best) == DEPTH else 0
        parts["words"][at_best] = ranking.words * (scores - floor) / max(top - floor, 1e-6)
        matched[at_best] |= scores >= _PARTIAL_SHARE * top
    retrieved |= matched
    retrieved[at_best] = True
    if len(named):
        parts["code"] = np.isin(rows, named).astype(np.float32) * _CODE_BONUS

    if probe.vector is not None:
        calibration = bundle.manifest.calibration

        def deviations(similarity: Scores) -> Scores:
            return (similarity - calibration.cosine_mean) / calibration.cosine_spread

        opening, closest = bundle.vectors.passage_similarity(probe.vector, rows)
        matched |= closest >= probe.threshold - _PARTIAL_DEVIATIONS * calibration.cosine_spread
        parts["meaning"] = ranking.meaning * deviations(closest + _OPENING_SHARE * (opening - closest))
        parts["title_meaning"] = ranking.title_meaning * deviations(bundle.vectors.title_similarity(probe.vector, rows))
        parts |= _subject_parts(reading, rows, bundle, ranking)
        if ranking.neighbours:
            likeness = _likeness_to_best(Matches(rows, parts), retrieved, bundle)
            parts["neighbours"] = ranking.neighbours * deviations(likeness)
    if reading.expanded:
        exact = _among(rows, np.sort(found.complete))
        parts["expansion"] = _expansion_part(reading.expanded, reading.brevity, Matches(rows, parts), exact, retrieved)
    return Matches(rows, parts).take(np.flatnonzero(matched))


def union(each: list[Matches]) -> Matches:
    """The matches of alternatives. Each course keeps its best score, and the best of each alternative rank alike."""
    each = [matches for matches in each if len(matches.rows)]
    if len(each) <= 1:
        return each[0] if each else Matches(NO_ROWS, {})
    tops = np.array([matches.scores.max() for matches in each])
    lifts = np.minimum(tops.max() - tops, _MAX_ALTERNATIVE_LIFT)
    names = dict.fromkeys(name for matches in each for name in matches.parts)
    parts = {
        name: np.concatenate([matches.parts.get(name, np.zeros(len(matches.rows), np.float32)) for matches in each])
        for name in names
    }
    parts["alternative"] = lifts.repeat([len(matches.rows) for matches in each])
    joined = Matches(np.concatenate([matches.rows for matches in each]), parts)
    order = np.argsort(-joined.scores, kind="stable")
    return joined.take(order[np.unique(joined.rows[order], return_index=True)[1]])


def _nearest(vector: Vector, reach: float, allowed: NDArray[np.bool_], bundle: Bundle) -> Rows:
    rows = bundle.vectors.within(vector, reach)
    rows = rows[allowed[rows]]
    return rows[np.argsort(-bundle.vectors.passage_similarity(vector, rows)[1], kind="stable")[:_FEW]]


def _proposed(reading: Reading, allowed: NDArray[np.bool_]) -> Rows:
    """The courses that expansion credits most."""
    if reading.expanded is None or reading.is_strict:
        return NO_ROWS
    rows = reading.expanded.rows[np.argsort(-reading.expanded.credits, kind="stable")]
    return rows[allowed[rows]][:DEPTH]


def _subject_parts(reading: Reading, rows: Rows, bundle: Bundle, ranking: Ranking) -> dict[str, Scores]:
    parts: dict[str, Scores] = {}
    if reading.keywords and ranking.keywords:
        having, credits, _ = bundle.keywords.courses(np.array(reading.keywords))
        total = np.bincount(having, credits, len(bundle.courses))[rows].astype(np.float32)
        parts["keywords"] = ranking.keywords / len(reading.keywords) * total
    if reading.entities:
        shared = [_among(rows, bundle.knowledge.courses(entity)) for entity in reading.entities]
        parts["entities"] = ranking.entities * np.array(shared, np.float32).mean(axis=0)
        for rival in reading.rivals:
            parts["entities"] += ranking.entities * _OTHER_SENSE * _among(rows, bundle.knowledge.courses(rival))
    if reading.direction is not None and bundle.topics.labels and (ranking.topic or ranking.cluster):
        topic, cluster = bundle.topics.affinities(distributions(reading.direction, bundle.topics.centroids), rows)
        parts |= {"topic": ranking.topic * topic, "cluster": ranking.cluster * cluster}
    return {name: reading.brevity * part for name, part in parts.items()}


def _expansion_part(
    expanded: Expanded, weight: float, matches: Matches, exact: NDArray[np.bool_], retrieved: NDArray[np.bool_]
) -> Scores:
    """Expansion never moves a course past an exact match, which is one with all the typed words.

    An exact match starts with the most that any other course can get, and a course that only expansion found
    stays below them all.
    """
    part = np.zeros(len(matches.rows), np.float32)
    part[_among(matches.rows, expanded.rows)] = expanded.credits[_among(expanded.rows, matches.rows)]
    part[exact] += expanded.cap
    part *= weight
    if exact.any():
        scores = matches.scores + part
        part -= np.where(retrieved, 0, np.maximum(scores - scores[exact].min() + 1e-3, 0))
    return part


def _among(rows: Rows, others: Rows) -> NDArray[np.bool_]:
    """`others` are in order. It is several times faster than NumPy's own test at these sizes."""
    return others.take(others.searchsorted(rows), mode="clip") == rows if len(others) else np.zeros(len(rows), np.bool_)


def _likeness_to_best(matches: Matches, eligible: NDArray[np.bool_], bundle: Bundle) -> Scores:
    """The cosine of each course to the best few, which say more about the subject than a short query does.

    A clear winner outweighs the others, so that runners-up cannot lift each other past it.
    """
    scores = matches.scores - np.float32(1000) * ~eligible
    best = np.argsort(-scores, kind="stable")[:_NEIGHBOURS]
    openings = bundle.vectors.openings(matches.rows)
    weights = np.exp(scores[best] - scores[best[0]])
    return cosines(quantize((weights[:, None] * unit(openings[best])).sum(axis=0)), openings)
