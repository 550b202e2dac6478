"""What a query means, in a form that any engine can compile."""

from dataclasses import dataclass
from typing import Literal

Origin = Literal["typed", "quoted", "form", "completion", "phrase", "synonym", "entity"]
PreferenceKind = Literal["provider", "person", "level", "language", "price", "date", "length", "credits", "exclusion"]


@dataclass(frozen=True)
class Alternative:
    text: str
    #: Several terms must occur side by side.
    terms: tuple[str, ...]
    origin: Origin = "typed"
    weight: float = 1.0
    #: The words' exact forms. If there are any, they are matched in place of `terms`, which are stems.
    exact: tuple[str, ...] = ()


@dataclass(frozen=True)
class Slot:
    """One typed word or phrase. A course fills the slot if it has any of the alternatives."""

    alternatives: tuple[Alternative, ...]
    #: No course matches without it, however close in meaning.
    required: bool = False
    #: It adds to a score, but a course without it still counts as having every word.
    optional: bool = False


@dataclass(frozen=True)
class Clause:
    """One search. A query with OR has several."""

    #: What the models read.
    text: str
    slots: tuple[Slot, ...]
    #: Keys of the catalogue's course codes that the text names.
    codes: tuple[str, ...] = ()
    #: A course that fills every slot of one of these does not match.
    excluded: tuple["Clause", ...] = ()
    #: Keys of the codes that go on from a typed one, as MATH 21B does from MATH 21.
    longer_codes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Preference:
    """Words such as "for beginners" or "from MIT". They raise or lower courses, and remove none unless `strict`."""

    #: As it was typed.
    text: str
    #: The filter that would insist on it. A preference to avoid something has none.
    filter: str | None
    avoid: str | None
    #: The query without the preference.
    without: str
    kind: PreferenceKind
    #: What it asks for, in the catalogue's own spelling.
    label: str
    #: A course meets it by passing any of these. There are several where the catalogue spells a name in several ways.
    #: Those of an exclusion are negated, and a course must pass them all.
    filters: tuple[str, ...] = ()
    #: It is all that the query asks for, so only the courses that meet it are results.
    strict: bool = False


@dataclass(frozen=True)
class LinkedEntity:
    id: str
    label: str
    type: str
    mention: str


@dataclass(frozen=True)
class Expansion:
    text: str
    origin: Literal["graph", "words"]
    weight: float


@dataclass(frozen=True)
class Rewrite:
    #: With none, nothing matches. One with no text and no slots matches every course.
    clauses: tuple[Clause, ...]
    #: The whole text, if its spelling was corrected.
    corrected: str | None = None
    preferences: tuple[Preference, ...] = ()
    entities: tuple[LinkedEntity, ...] = ()
    expansions: tuple[Expansion, ...] = ()
    #: The rows of the courses whose title is the text, and of those whose title it probably stands for.
    titled: tuple[int, ...] = ()
    likely_titled: tuple[int, ...] = ()
    #: The preferences that may be ordinary words after all.
    tentative: tuple[Preference, ...] = ()
    #: The English name of the text's language, as in the language column. Empty is unknown.
    language: str = ""
    #: The text is confidently not English, whether or not its language is known.
    is_foreign: bool = False
    #: The bytes of each clause's vector, once it has been embedded.
    vectors: tuple[bytes, ...] = ()

    @property
    def text(self) -> str:
        return " or ".join(filter(None, (clause.text for clause in self.clauses)))

    @property
    def alternatives(self) -> list[Alternative]:
        """What to highlight."""
        return [choice for clause in self.clauses for slot in clause.slots for choice in slot.alternatives]
