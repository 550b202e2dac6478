"""A bundle as it is after some edits. Each of its parts shares with the earlier one all that they leave alone."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import msgspec
import numpy as np

from search_core.analysis import name_key
from search_core.bundle import Bundle
from search_core.course import ENRICHED_FIELDS, Course, course_zones
from search_core.edits.columns import EditedColumns
from search_core.edits.edit import Edit, Prepared, Recipe
from search_core.edits.terms import EditedPlaces, EditedTerms
from search_core.edits.vectors import EditedMultilingual, EditedVectors
from search_core.multilingual import MultilingualVectors
from search_core.ragged import padded, with_values
from search_core.substance import Substance
from search_core.suggestions import SuggestionEntry, SuggestionIndex, SuggestionKind, title_entries
from search_core.vectors import Vector
from search_core.visibility import Mask


def edited(bundle: Bundle, edits: Iterable[Edit]) -> Bundle:
    """With those of the edits that it lacks. They are in order, and each is of another course."""
    new = [edit for edit in edits if edit.number > bundle.last_edit]
    return EditedBundle(bundle, new) if new else bundle


class EditedBundle(Bundle):
    """An edited course keeps its row, and with it its keyphrases, topic and place in paths, while those still fit.

    Otherwise it moves to a new row, as a new course does, which has none of them until the next index run.
    """

    vectors: EditedVectors
    terms: EditedTerms
    #: Whether each row holds a course as the bundle's own folder and engine have it.
    is_as_stored: Mask

    def __init__(self, earlier: Bundle, edits: Collection[Edit]) -> None:
        vars(self).update(vars(earlier))
        changed, removed, by_row = _placed(earlier, edits)
        prepared = {row: edit.prepared for row, edit in by_row.items() if edit.prepared}
        self.last_edit = max(edit.number for edit in edits)
        self.courses = earlier.courses.changed(changed)
        self.revisions = with_values(earlier.revisions, {row: edit.number for row, edit in by_row.items()})
        self.is_present = padded(earlier.is_present, len(self.courses), True)
        self.is_present[removed] = False
        self.is_as_stored = self.is_present & (self.revisions == 0)
        self.private_ids = earlier.private_ids.difference(edit.id for edit in edits if not edit.is_private)
        self.private_ids |= {edit.id for edit in edits if edit.is_private}

        names = dict.fromkeys(name for course in changed.values() for name in course.extra)
        new_columns = [name for name in names if name not in earlier.extra_columns]
        self.extra_columns = (*earlier.extra_columns, *new_columns)
        self._extras = {name: one.changed(changed) for name, one in list(earlier._extras.items())}
        self.columns = EditedColumns(
            earlier.columns, earlier.courses, changed, removed, earlier.extra_columns, new_columns
        )
        self.suggestions = _retitled(earlier, changed)
        self._set_terms(earlier, prepared)
        self._set_vectors(earlier, changed, prepared)
        self._pad_topics(earlier)
        if substance := earlier.substance:
            self.substance = _with_substance(substance, earlier, changed, prepared)

    def _set_terms(self, earlier: Bundle, prepared: Mapping[int, Prepared]) -> None:
        self.terms = (earlier.terms if isinstance(earlier, EditedBundle) else EditedTerms()).changed(prepared)
        if places := earlier.term_places:
            self.term_places = EditedPlaces(
                places.keys,
                places.starts,
                places.rows,
                places.places,
                own=self.terms.places,
                is_present=self.is_present,
                is_as_stored=self.is_as_stored,
            )

    def _set_vectors(self, earlier: Bundle, changed: Mapping[int, Course], prepared: Mapping[int, Prepared]) -> None:
        """A course with another model's vectors gets ones that are near nothing, and is found by its words."""
        recipe, width = Recipe.of(self.manifest), earlier.vectors.width
        vectors: dict[int, Vector] = dict.fromkeys(changed, np.zeros((2, width), np.int8))
        for row, one in prepared.items():
            if one.recipe.embedder == recipe.embedder:
                vectors[row] = one.vector_rows(width)
        self.vectors = EditedVectors(earlier.vectors, vectors)
        if stored := earlier.multilingual:
            vectors = dict.fromkeys(changed, np.zeros_like(stored.vectors[0]))
            for row, one in prepared.items():
                if one.recipe.multilingual == recipe.multilingual:
                    vectors[row] = np.frombuffer(one.multilingual, np.int8)
            numbers = {name: _language_number(earlier, stored, name) for name in {c.language for c in changed.values()}}
            languages = {row: numbers[course.language] for row, course in changed.items()}
            self.multilingual = EditedMultilingual.of(stored, vectors, languages)

    def _pad_topics(self, earlier: Bundle) -> None:
        count, topics = len(self.courses), earlier.topics
        if count > len(earlier.courses):
            self.topics = replace(
                topics,
                course_themes=padded(topics.course_themes, count, -1),
                course_clusters=padded(topics.course_clusters, count, -1),
            )


def _with_substance(
    substance: Substance, earlier: Bundle, changed: Mapping[int, Course], prepared: Mapping[int, Prepared]
) -> Substance:
    """A new title repeats no other until the next index run."""
    count = max([len(earlier.courses) - 1, *changed]) + 1
    retitled = (
        row for row, one in changed.items() if row >= len(earlier.courses) or earlier.courses[row].title != one.title
    )
    return replace(
        substance,
        placeholder=with_values(
            padded(substance.placeholder, count, 0), {r: p.placeholder for r, p in prepared.items()}
        ),
        detail=with_values(padded(substance.detail, count, 0), {row: one.detail for row, one in prepared.items()}),
        repeats=with_values(substance.repeats, dict.fromkeys(retitled, 0)),
        genericness=padded(substance.genericness, count, 0),
    )


def _placed(earlier: Bundle, edits: Iterable[Edit]) -> tuple[dict[int, Course], list[int], dict[int, Edit]]:
    """The changed courses in order of row, the rows that no longer count, and the edit of each changed row."""
    changed, removed, by_row, end = {}, [], {}, len(earlier.courses)
    for edit in edits:
        row, course = earlier.columns.row_of.get(edit.id), edit.course
        if row is not None and course and _is_still_described(old := earlier.courses[row], course):
            changed[row] = msgspec.structs.replace(course, **{name: getattr(old, name) for name in ENRICHED_FIELDS})
            by_row[row] = edit
            continue
        if row is not None:
            removed.append(row)
        if course:
            changed[end], by_row[end] = course, edit
            end += 1
    return dict(sorted(changed.items())), removed, by_row


def _is_still_described(old: Course, new: Course) -> bool:
    """Whether the new text has each keyphrase and entity that the old one spelt out."""
    if course_zones(old) == course_zones(new) or not (old.keyphrases or old.entities):
        return True
    before, after = (f" {name_key(' '.join(course_zones(course)))} " for course in (old, new))
    keys = (f" {name_key(label)} " for label in (*old.keyphrases, *old.entities))
    return all(key in after for key in keys if key in before)


def _retitled(earlier: Bundle, changed: Mapping[int, Course]) -> SuggestionIndex:
    table, dropped, added = earlier.suggestions, list[int](), list[SuggestionEntry]()
    for row, course in changed.items():
        old = set(title_entries(earlier.courses[row], row)) if row < len(earlier.courses) else set()
        new = set(title_entries(course, row))
        added += new - old
        for entry in old - new:
            same = range(bisect_left(table.keys, entry.key), bisect_left(table.keys, entry.key + " "))
            dropped += (at for at in same if table.kinds[at] == SuggestionKind.COURSE and table.numbers[at] == row)
    return table.changed(dropped, added) if dropped or added else table


def _language_number(earlier: Bundle, stored: MultilingualVectors, language: str) -> int:
    """That of a course in the same language, or a new one."""
    columns = earlier.columns
    if (label := columns.label_number("language", language)) is None:
        return int(stored.languages.max()) + 1
    return int(np.bincount(stored.languages[~columns.with_only_others("language", label)], minlength=1).argmax())
