"""Works out a catalogue's syllabus at index time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from learning_paths.basics import basicness
from learning_paths.classifier import ranks
from learning_paths.curriculum import Curriculum
from learning_paths.evidence import Evidence
from learning_paths.grouping import Need
from learning_paths.roles import Roles, find_roles
from learning_paths.stated import Form, statements
from learning_paths.subjects.graph import builtin_graph
from learning_paths.syllabus import LEAD, Basis, Syllabus
from learning_paths.terms import Terms
from search_core.corpus import LARGE, Corpus
from search_core.course import Course
from search_core.dictionary import Dictionary
from search_core.knowledge.base import KnowledgeBase
from search_core.knowledge.entity import Entity
from search_core.offering import platform_field, providers
from search_core.ragged import Rows, numbered, starts_of
from search_core.vectors import Array, Floats, Vector, centred, quantize

#: A document teaches a term if it more likely explains it than not. Half of this will do for the best teacher.
_TEACHES = 0.5
#: Cosines of a term to a course: one that is about it, and one that has to do with it.
_ABOUT, _RELATED = 0.55, 0.25
#: A description that fits a term this much worse than the best does only touches on it.
_FIT_MARGIN = 0.25
#: How far `basicness` may be wrong.
_BASICNESS_ERROR = 1.0
#: A term that is less technical than this is an everyday word, which nobody needs a course for.
_EVERYDAY = 0.4
_ENGLISH = ("the", "and", "of", "to")
#: Well below _TEACHES, so that a doubtful mention neither teaches a term nor assumes it.
_ASSUMES = 0.3
#: A term that a document only mentions in passing weighs less than this.
_MINOR = 0.7
#: A term that more of the documents use, and none explains, is common knowledge.
_RARE = 0.05
#: For one document. Inferred needs are less sure than stated ones, and one that nobody teaches helps least.
_MAX_STATED, _MAX_INFERRED, _MAX_UNTAUGHT = 12, 4, 1
#: Of two documents that teach a term as well, the more basic one is the better step.
_BASIC_MERIT = 0.2


def build_syllabus(
    courses: Sequence[Course],
    corpus: Corpus,
    vectors: Floats,
    keywords: Iterable[str],
    knowledge: KnowledgeBase,
    curriculum: Curriculum,
    dictionary: Dictionary,
    embed: Callable[..., Vector],
) -> Syllabus:
    """`vectors` are the courses', centred."""
    # Lessons name what they assume, in their own finer terms, and have no use for the subjects.
    subjects = curriculum.graph.subjects if (curriculum.subjects >= 0).any() else []
    used = np.flatnonzero(knowledge.counts(np.ones(len(courses), np.bool_))).tolist()
    entities = [one for one in map(knowledge.entities.__getitem__, used) if one.type != "person"]
    # Each subject's term has its number. The qualifier keeps any brackets of the label in the name.
    entities[:0] = (Entity("", f"{one.label} (subject)", one.aliases) for one in subjects)
    terms = Terms(courses, keywords, entities)
    said = {row: own for row, course in enumerate(courses) if (own := list(statements(course)))}
    stated = {row: _each_once([need for one in own for need in terms.needs(one, row)]) for row, own in said.items()}
    terms.split_lists()
    sequels = _previous_parts(terms, curriculum)
    term_vectors = centred(_embedded(terms.labels, len(subjects), embed), knowledge.centre)
    roles = find_roles(courses, corpus, terms, stated, dictionary, vectors, term_vectors)
    basic = basicness(corpus, roles, vectors, [course.level for course in courses], partial(embed, as_queries=False))

    teaches, is_grounded = _teaching(roles), np.isin(np.arange(len(terms.labels)), curriculum.teaching[1])
    if len(courses) >= LARGE:  # where many courses touch on a subject, and one is about it
        teaches &= ~(is_grounded[roles.terms] & roles.describes[roles.rows])
    unconfirmed = {pair for pair in terms.in_passing if not _is_foundation(*pair, curriculum)}
    unconfirmed -= {(row, term) for row, term in terms.asked_for if term < len(subjects)}  # a subject is no stray word
    unconfirmed -= set(_confirmed(unconfirmed, roles, teaches, basic, vectors))
    stated = {
        row: [need for need in own if any((row, t) not in unconfirmed for t in need)] for row, own in stated.items()
    }
    rows, taught, merits = _teachers(roles, teaches, terms, curriculum, len(subjects))
    merits += _BASIC_MERIT * basic[rows]

    denying = {row for row, own in said.items() if any(one.form is Form.DENIAL for one in own)}
    listing = {row for row, own in said.items() if any(one.form is Form.LIST for one in own)}
    inferred = _inferred(roles, teaches, basic, _may_infer(courses, corpus, roles))
    evidence = Evidence(stated, denying, listing, sequels, inferred, terms.courses)
    is_taught = np.isin(np.arange(len(terms.labels)), taught)
    needs, bases = zip(*(evidence.needs(row, curriculum, is_taught) for row in range(len(courses))), strict=True)
    every = [need for own in needs for need in own]

    order, by_row = np.lexsort((-merits, taught)), np.lexsort((-roles.explained * np.log1p(roles.counts), roles.rows))
    return Syllabus(
        labels=terms.labels,
        names=terms.names,
        basic=basic.astype(np.float32),
        starts=starts_of(np.bincount(roles.rows, minlength=len(courses))),
        terms=roles.terms[by_row].astype(np.int32),
        counts=roles.counts[by_row].astype(np.int32),
        explained=roles.explained[by_row].astype(np.float32),
        teacher_starts=starts_of(np.bincount(taught, minlength=len(terms.labels))),
        teacher_rows=rows[order].astype(np.int32),
        merits=merits[order].astype(np.float32),
        stated=np.array(bases) > Basis.INFERRED,
        need_starts=starts_of(map(len, needs)),
        option_starts=starts_of(map(len, every)),
        options=np.array([term for need in every for term in need], np.int32),
        subject_count=len(subjects),
        foundations=_foundations(curriculum, len(subjects)),
        school=[number for number, one in enumerate(subjects) if one.is_school],
        subject_names=curriculum.graph.labelled if subjects else {},
        vectors=quantize(term_vectors),
        bases=np.array(bases, np.int64),
        subjects=curriculum.subjects,
        depths=curriculum.depths(),
        series=curriculum.series,
        parts=curriculum.parts,
        providers=numbered(map(providers, courses)),
        platforms=numbered(str(one.extra.get(platform_field(one.extra) or "")) for one in courses),
    )


def _foundations(curriculum: Curriculum, subjects: int) -> dict[int, list[int]]:
    """For each subject, those that it needs or is a kind of, where there is no choice among several."""
    graph = curriculum.graph
    return {
        number: [need[0] for need in (*graph.needs[number], graph.kinds[number]) if len(need) == 1]
        for number in range(subjects)
    }


def _each_once(needs: list[Need]) -> list[Need]:
    """A course that is offered as one choice is not required for being mentioned again."""
    options = {term for need in needs if len(need) > 1 for term in need}
    return [need for need in dict.fromkeys(needs) if len(need) > 1 or need[0] not in options][:_MAX_STATED]


def _embedded(labels: list[str], subjects: int, embed: Callable[..., Vector]) -> Vector:
    """The built-in subjects come first, and are embedded once for all catalogues."""
    shared = min(subjects, len(builtin_graph().subjects))
    own = embed(labels[shared:], as_queries=True)
    return np.concatenate([embed(labels[:shared], as_queries=True, shared=True), own]) if shared else own


def _previous_parts(terms: Terms, curriculum: Curriculum) -> dict[int, int]:
    """By row, the term that stands for the part before each course."""
    numbers, sequels = {tuple(rows): term for term, rows in terms.courses.items()}, {}
    for row, previous in curriculum.previous.items():
        sequels[row] = numbers.setdefault(tuple(previous), len(terms.labels))
        if sequels[row] == len(terms.labels):
            terms.courses[len(terms.labels)] = previous
            terms.labels.append("previous part")
    return sequels


def _is_foundation(row: int, term: int, curriculum: Curriculum) -> bool:
    return curriculum.subjects[row] >= 0 and term in curriculum.graph.foundations[curriculum.subjects[row]]


def _teachers(
    roles: Roles, teaches: NDArray[np.bool_], terms: Terms, curriculum: Curriculum, subjects: int
) -> tuple[Rows, Rows, Array]:
    """The row, the term and the merit of each. A course teaches the term that stands for it."""
    grounding = curriculum.teaching
    teaches = teaches & ~np.isin(roles.rows << 32 | roles.terms, grounding[0] << 32 | grounding[1])
    merits = roles.explained + roles.titled / 2 + 3 * roles.fit
    merits = np.where(roles.terms < subjects, merits / 3, merits)  # below any course that is about the subject
    named = np.array([(row, term) for term, rows in terms.courses.items() for row in rows], np.int64).reshape(-1, 2).T
    return (
        np.concatenate([grounding[0], roles.rows[teaches], named[0]]),
        np.concatenate([grounding[1], roles.terms[teaches], named[1]]),
        np.concatenate([grounding[2], merits[teaches], np.ones(named.shape[1])]),
    )


def _teaching(roles: Roles) -> NDArray[np.bool_]:
    """The best description of a term teaches it on weaker evidence, since a description says so little."""
    describes = roles.describes[roles.rows]
    is_best = describes & (ranks(roles.terms, roles.explained) == 0)
    teaches = roles.explained >= np.where(is_best, _TEACHES / 2, _TEACHES)
    best_fit = _most(roles.terms[teaches], roles.fit[teaches], len(roles.technical))
    is_crowded = np.bincount(roles.terms[teaches], minlength=len(best_fit)) > 5
    least = np.where(is_crowded, best_fit - _FIT_MARGIN, -1).clip(
        _RELATED + 0.1 if len(roles.describes) >= LARGE else -1
    )
    return teaches & ~(describes & (roles.fit < least[roles.terms]))


def _confirmed(
    pairs: Iterable[tuple[int, int]], roles: Roles, teaches: NDArray[np.bool_], basic: Array, vectors: Floats
) -> Iterator[tuple[int, int]]:
    """A term found among other words is a need if an earlier course teaches it, and is about it or near its reader."""
    taught = np.flatnonzero(teaches)[roles.terms[teaches].argsort(kind="stable")]
    terms, is_large = roles.terms[taught], len(basic) >= LARGE
    for row, term in pairs:
        at = taught[slice(*terms.searchsorted([term, term + 1]))]
        at = at[basic[roles.rows[at]] + _BASICNESS_ERROR > basic[row]]
        about, near = roles.fit[at] >= _ABOUT, vectors[roles.rows[at]] @ vectors[row] >= _RELATED
        if (about & near).any() and roles.technical[term] > _EVERYDAY if is_large else (about | near).any():
            yield row, term


def _may_infer(courses: Sequence[Course], corpus: Corpus, roles: Roles) -> NDArray[np.bool_]:
    """A course for beginners assumes nothing that it does not state, and the classifier reads only English.

    Among many descriptions, a word that another has for its title is mostly chance.
    """
    common = np.array([word in _ENGLISH for word in corpus.spellings])[corpus.stream]
    is_english = np.bincount(corpus.rows[common], minlength=corpus.size) >= 0.03 * np.diff(corpus.starts)
    is_telling = ~roles.describes | (len(courses) < LARGE)
    return is_english & is_telling & np.array([course.level != "Beginner" for course in courses])


def _inferred(
    roles: Roles, teaches: NDArray[np.bool_], basic: Array, may_infer: NDArray[np.bool_]
) -> dict[int, list[Need]]:
    """The weightiest terms that each document uses without explaining them.

    A term that only less basic documents teach is a look ahead. In a description, only another course's title counts.
    """
    rows, terms, describes = roles.rows, roles.terms, roles.describes[roles.rows]
    able = teaches & (roles.titled & (roles.fit >= _ABOUT) | ~describes)
    earliest = _most(terms[able], basic[rows[able]], len(roles.technical))
    weights = np.log1p(roles.counts) * (1 - roles.explained) * roles.technical[terms]
    assumed = (
        (roles.explained < np.where(describes, _TEACHES, _ASSUMES))
        & ~teaches
        & ~roles.titled
        & (weights >= _MINOR)
        & may_infer[rows]
    )
    assumed &= ~describes | (roles.fit >= _RELATED)
    is_rare = np.bincount(terms, minlength=len(earliest)) <= max(2, _RARE * len(basic))
    taught = assumed & (earliest[terms] >= basic[rows] + LEAD)
    untaught = assumed & ~describes & np.isinf(earliest[terms]) & (weights >= 3 * _MINOR) & is_rare[terms]
    needs: dict[int, list[Need]] = {}
    for chosen, most in ((taught, _MAX_INFERRED), (untaught, _MAX_UNTAUGHT)):
        at = np.flatnonzero(chosen)[np.argsort(-weights[chosen], kind="stable")]
        at = at[ranks(rows[at], -np.arange(len(at))) < most]
        for row, term in zip(rows[at].tolist(), terms[at].tolist(), strict=True):
            needs.setdefault(row, []).append((term,))
    return needs


def _most(terms: Rows, values: Array, size: int) -> Array:
    """For each term, the greatest of its values."""
    most = np.full(size, -np.inf)
    np.maximum.at(most, terms, values)
    return most
