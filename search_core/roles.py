"""Which typed columns say when a course runs, how long it takes and what it is worth."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from search_core.facts import name_words
from search_core.scales import CREDIT_WORDS, Scale

_STARTS = frozenset(("start", "starting", "begin", "beginning", "debut", "inicio", "beginn", "from"))
_ENDS = frozenset(("end", "ending", "finish", "fin", "ende", "until"))
#: Dates of something other than the teaching.
_ASIDES = frozenset(("enrollment", "enrolment", "registration", "application", "exam", "sale", "upgrade"))
_LENGTHS = frozenset(("duration", "length", "complete", "total"))


@dataclass(frozen=True)
class Roles:
    """Each is a field's name, or empty if the catalogue has no such column."""

    start: str = ""
    end: str = ""
    term: str = ""
    #: The likeliest first. A catalogue may give both the weeks and the hours.
    lengths: tuple[str, ...] = ()
    effort: str = ""
    credits: str = ""

    @classmethod
    def of(cls, scales: Iterable[Scale]) -> "Roles":
        # Of "Credit Hours" and "Section Credit Hours", the shorter name is the course's own.
        usable = sorted((scale for scale in scales if not scale.obstacle), key=lambda one: len(name_words(one.name)))

        def named(kind: str, words: Collection[str] = ()) -> list[str]:
            found = ((scale.name, set(name_words(scale.name))) for scale in usable if scale.kind == kind)
            return [name for name, own in found if not own & _ASIDES and (not words or not own.isdisjoint(words))]

        starts = named("date", _STARTS) or [name for name in named("date") if name_words(name) == ["date"]]
        return cls(
            start=next(iter(starts), ""),
            end=next(iter(named("date", _ENDS)), ""),
            term=next(iter(named("term")), ""),
            lengths=tuple(dict.fromkeys(named("duration", _LENGTHS) + named("duration"))),
            effort=next(iter(named("effort")), ""),
            credits=next(iter(named("number", CREDIT_WORDS)), ""),
        )

    @property
    def facets(self) -> list[str]:
        return [name for name in (self.term or self.start, *self.lengths[:1], self.effort, self.credits) if name]
