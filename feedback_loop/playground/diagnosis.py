"""Where a named course stands for a query and why, whether or not it matches."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec
import numpy as np

from course_ranking.pipeline import Pipeline, Ranked
from course_ranking.preference_fit import meeting_all
from course_ranking.request import Request
from search_core.analysis import code_key, name_key
from search_core.bundle import Bundle
from search_core.course import Course
from search_core.rewrite import Clause, Slot
from search_core.rules import Rule
from search_core.searched_fields import TAG_FIELDS, field_text
from search_core.visibility import acted_on, rows_of

_CHOICES = 10
_REMEDY = (
    "A course matches if it has all the words, or is near enough in meaning. A synonym or a pin would bring it in."
)


@dataclass(frozen=True)
class Diagnosis:
    course: Course
    #: In a few words, and then in sentences.
    verdict: str
    reasons: list[str]
    #: The parts of its score, if it matches, and those of the first result's.
    parts: dict[str, float] = field(default_factory=dict)
    leading_parts: dict[str, float] = field(default_factory=dict)


class _Titled(msgspec.Struct):
    title: str


def courses_named(name: str, bundle: Bundle) -> list[Course]:
    """By id, code, title or else a part of a title. Hidden courses are among them."""
    rows = rows_of(bundle, [name]).tolist() or list(bundle.columns.codes.get(code_key(name), ()))
    if not rows and (key := name_key(name)):
        titles = [name_key(one.title) for one in bundle.courses.projected(_Titled)]
        rows = [row for row, title in enumerate(titles) if title == key]
        rows = rows or sorted(
            (row for row, title in enumerate(titles) if key in title), key=lambda row: len(titles[row])
        )
    return [bundle.courses[row] for row in rows if bundle.is_present[row]][:_CHOICES]


def diagnose(pipeline: Pipeline, text: str, course: Course) -> Diagnosis:
    row, ranked = pipeline.bundle.columns.row_of[course.id], pipeline.rank(Request(text))
    if hiding := _hiding_rules(pipeline, ranked.rewrite.corrected or text, row):
        return Diagnosis(course, "Hidden", [f"A rule hides it: {rule}." for rule in hiding])
    if not pipeline.view.visible[row]:
        return Diagnosis(
            course, "Private", ["The site's profile does not call it public, so only the proxy searches it."]
        )
    reasons = list(_words_and_meaning(pipeline, ranked, row))
    if row not in ranked.matched:
        return Diagnosis(course, "No match", [*_obstacles(pipeline, ranked, row), *reasons, _REMEDY])

    groups, rows = pipeline.bundle.columns.groups, ranked.results.rows
    place = int(np.flatnonzero(groups[rows] == groups[row] if ranked.grouped else rows == row)[0])
    if (shown := int(rows[place])) != row:
        other = pipeline.bundle.courses[shown]
        reasons.insert(0, f"It is shown as one result with {other.title} (id {other.id}), whose score this is.")
    if ranked.approximate:
        reasons.insert(0, "Nothing really fits this query, so learners see it only among the nearest courses.")
    parts = ranked.results.take(np.array([place, 0])).parts()
    own, leading = ({name: float(values[at]) for name, values in parts.items()} for at in (0, 1))
    return Diagnosis(course, f"Number {place + 1:,} of {len(rows):,}", reasons, own, leading)


def _hiding_rules(pipeline: Pipeline, text: str, row: int) -> list[Rule]:
    rules = *pipeline.audience.rules.hiding_everywhere, *pipeline.rewriter.rules.on_courses.met_by(text)
    return [rule for rule in rules if rule.action == "hide" and acted_on(pipeline.bundle, [rule])[row]]


def _obstacles(pipeline: Pipeline, ranked: Ranked, row: int) -> Iterator[str]:
    """What rules a course out, however well it fits."""
    rewrite, terms = ranked.rewrite, _terms(pipeline, row)
    if rewrite.corrected:
        yield f"The query was corrected to “{rewrite.corrected}”."
    for preference in rewrite.preferences:
        if preference.strict and not meeting_all([preference], np.array([row]), pipeline.bundle.columns).all():
            yield f"The query asks only for “{preference.text}”, which it does not meet."
    for clause in rewrite.clauses:
        for other in clause.excluded:
            if not _words(other, terms, has=False):
                yield f"The query rules out “{other.text}”, which it has."
        for slot in clause.slots:
            if slot.required and not _fills(slot, terms):
                yield f"The query requires “{slot.alternatives[0].text}”, which it lacks."


def _words_and_meaning(pipeline: Pipeline, ranked: Ranked, row: int) -> Iterator[str]:
    terms, bundle = _terms(pipeline, row), pipeline.bundle
    for clause in ranked.rewrite.clauses:
        for verb, has in (("has", True), ("lacks", False)):
            if found := _words(clause, terms, has=has):
                yield f"It {verb} {', '.join(f'“{word}”' for word in found)}."
    if vectors := [np.frombuffer(side, np.int8) for side in ranked.rewrite.vectors]:
        calibration = bundle.manifest.calibration
        cosine = max(float(bundle.vectors.passage_similarity(side, np.array([row]))[1][0]) for side in vectors)
        own, needed = (
            (one - calibration.cosine_mean) / calibration.cosine_spread for one in (cosine, calibration.threshold)
        )
        yield (
            f"Its nearness to the query in meaning is {own:.1f}, where a random course has 0. "
            f"To match by meaning alone takes {needed + pipeline.ranking.strictness:.1f}."
        )


def _terms(pipeline: Pipeline, row: int) -> str:
    """With a space on either side of each, so that a phrase can be looked for too."""
    course = pipeline.bundle.courses[row]
    fields = dict.fromkeys(("title", "description", *TAG_FIELDS, *pipeline.separate))
    return "\n".join(f" {' '.join(pipeline.bundle.analyzer.terms(field_text(course, name)))} " for name in fields)


def _fills(slot: Slot, terms: str) -> bool:
    return any(f" {' '.join(one.terms)} " in terms for one in slot.alternatives if one.terms)


def _words(clause: Clause, terms: str, *, has: bool) -> list[str]:
    return [slot.alternatives[0].text for slot in clause.slots if not slot.optional and _fills(slot, terms) == has]
