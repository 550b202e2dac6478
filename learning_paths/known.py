"""What a learner knows already, from the terms that they name and the courses that they have taken."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from learning_paths.closure import reachable
from learning_paths.naming import Naming
from learning_paths.syllabus import Syllabus
from learning_paths.titles import is_telling
from search_core.analysis import code_key, name_key
from search_core.bundle import Bundle
from search_core.vectors import Vector, centred, cosines, quantize

#: The cosine of a typed text to the name of what it means, both centred, and its lead over any other subject.
_SAME, _LEAD = 0.45, 0.03
#: Each takes the model a few milliseconds, and no learner types more terms that have no name here.
_MAX_BY_MEANING = 20

Embed = Callable[[str], Vector]


class Knowledge:
    def __init__(self, syllabus: Syllabus, bundle: Bundle, naming: Naming, completed: Sequence[int]) -> None:
        self._syllabus, self._bundle, self._naming = syllabus, bundle, naming
        self._done = np.isin(bundle.columns.groups, bundle.columns.groups[list(completed)])
        self._terms = set[int]()
        #: The subjects that were named. They stand for every course on them, and not just for the first.
        self._named = set[int]()
        self._choices = set[tuple[int, ...]]()
        #: What each known text was taken for.
        self.matched: dict[str, str] = {}
        for row in completed:
            self._learn([*syllabus.taught_by(row), *(need[0] for need in syllabus.needs(row) if len(need) == 1)])
            if syllabus.series[row] >= 0:
                self._done |= (syllabus.series == syllabus.series[row]) & (syllabus.parts < syllabus.parts[row])

    def add(self, texts: Iterable[str], needs: Collection[tuple[int, ...]], embed: Embed | None) -> None:
        """`needs` are all that the path could have. Their own names come before any other meaning of a text."""
        naming, tries = self._naming, _MAX_BY_MEANING
        choices = {name_key(naming.label(need)): need for need in needs if len(need) > 1}
        terms = list(filter(naming.may_name, {term for need in needs for term in need}))
        keys = {term: self._keys(term) for term in terms}
        worded = [term for term in terms if not self._syllabus.is_course(term)]
        for text in texts:
            if choice := choices.get(name_key(text)):
                self._choices.add(choice)
                self.matched[text] = naming.label(choice)
                continue
            # Two providers' courses may go by one name.
            found = [term for term in terms if code_key(text) in keys[term]] or self._elsewhere(text, terms)
            if not found and embed and (tries := tries - 1) >= 0:
                meant = term_meant(self._syllabus, self._bundle, embed(text), worded)
                found = [] if meant is None else [meant]
            if found:
                self._learn(found)
                self._named.update(found)
                self.matched[text] = naming.name(found[0])

    def has(self, need: tuple[int, ...]) -> bool:
        return need in self._choices or any(map(self._has_term, need))

    def _has_term(self, term: int) -> bool:
        syllabus, rows = self._syllabus, self._syllabus.teachers(term)[0]
        if term in self._terms or self._done[rows].any():
            return True
        if not syllabus.is_course(term):
            return False
        subject = int(syllabus.subjects[rows[0]])
        return subject in self._named or (subject in self._terms and subject in syllabus.taught_by(rows[0]))

    def _elsewhere(self, text: str, needed: Collection[int]) -> list[int]:
        """Its term by any name, unless only a hidden course may have that."""
        if (term := term_named(self._syllabus, text)) is None or not self._naming.may_name(term):
            return []
        return [term] if term < self._syllabus.subject_count or term in needed or self._naming.is_taught(term) else []

    def _learn(self, terms: Iterable[int]) -> None:
        """Whoever knows a subject knows what it needs."""
        self._terms |= reachable(terms, lambda term: self._syllabus.foundations.get(term, ()))

    def _keys(self, term: int) -> set[str]:
        course = self._naming.course(term)
        names = [self._naming.name(term), *((course.id, course.code) if course else ())]
        return {code_key(name) for name in names if name}


def term_named(syllabus: Syllabus, text: str) -> int | None:
    """Words such as "basic" make no difference."""
    if (term := syllabus.term(text)) is not None:
        return term
    return syllabus.term(" ".join(filter(is_telling, name_key(text).replace("from scratch", "").split())))


def term_meant(syllabus: Syllabus, bundle: Bundle, vector: Vector, others: Sequence[int] = ()) -> int | None:
    """The subject, or the one of the `others`, whose name means what the text does."""
    terms = np.array([*range(syllabus.subject_count), *others], np.int64)
    if not len(terms := terms[terms < len(syllabus.vectors)]):
        return None
    likeness = cosines(quantize(centred(vector, bundle.knowledge.centre)), syllabus.vectors[terms])
    best = terms[likeness.argmax()]
    rival = likeness[(terms != best) & (terms < syllabus.subject_count)].max(initial=0)
    return int(best) if likeness.max() >= max(_SAME, rival + _LEAD) else None
