"""The topics that learners browse by. A course gets one only if it fits."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from learning_paths.subjects.graph import LANGUAGES, Label, Subject, SubjectGraph
from learning_paths.subjects.placing import Placement

#: The `Placement.scores` of a course that belongs among the subjects at all.
_BELONGS = 0.5
#: The probability that a course must have of belonging to a topic, or else to an area.
_SURE_TOPIC, _SURE_AREA = 0.5, 0.7
#: A topic with fewer courses than this is not worth a place in a list, and gives way to its area.
_FEWEST = 4
#: A topic with more than this share of the catalogue narrows nothing down, and gives way to its subjects.
_LARGEST_SHARE = 0.3
#: A language with so many courses, or this share of them, has topics of its own.
_OWN_LABELS, _OWN_LABELS_SHARE = 200, 0.15


def built_in_topics(
    graph: SubjectGraph, placement: Placement, languages: Sequence[str], first: str, is_placeholder: NDArray[np.bool_]
) -> list[str]:
    """Each course's label, or nothing. The graph has no labels in most languages.

    `languages` has each course's, and `first` is the catalogue's.
    """
    counts, choices = Counter(languages), []
    least = min(_OWN_LABELS, _OWN_LABELS_SHARE * len(languages))
    for likely, chances, own in zip(placement.likely.tolist(), placement.chances.tolist(), languages, strict=True):
        choices.append(
            _labels([graph.subjects[one] for one in likely], chances, own if counts[own] >= least else first)
        )
    belongs = (placement.scores >= _BELONGS) & ~is_placeholder
    choices = [own if fits else ("", "", "") for own, fits in zip(choices, belongs, strict=True)]
    subjects, topics, _ = map(Counter, zip(*choices, strict=True))

    def chosen(subject: str, topic: str, area: str) -> str:
        if topic and topics[topic] > _LARGEST_SHARE * len(choices) and subjects[subject] >= _FEWEST:
            return subject
        return topic if topic and topics[topic] >= _FEWEST else area

    return [chosen(*own) for own in choices]


def _labels(subjects: list[Subject], chances: list[float], language: str) -> tuple[str, str, str]:
    """Of the likeliest subject, of its topic and of its area. The last two are empty unless they are sure."""
    best = subjects[0]
    if language not in LANGUAGES or not best.topic:
        return "", "", ""

    def if_sure(own: Label, others: list[Label], least: float) -> str:
        chance = sum(one for one, other in zip(chances, others, strict=True) if other == own)
        return own[LANGUAGES.index(language)] if chance >= least else ""

    topic = if_sure(best.topic, [one.topic for one in subjects], _SURE_TOPIC)
    area = if_sure(best.area, [one.area for one in subjects], _SURE_TOPIC if topic else _SURE_AREA)
    return capitalised(best.label_in(language)), topic, area


def capitalised(text: str) -> str:
    """A name such as "iOS" stays as it is."""
    return text[0].upper() + text[1:] if text.split()[0].islower() else text
