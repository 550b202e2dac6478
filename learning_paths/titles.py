"""What a title or a goal says besides its subject: how far on it is, and which part of a series."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from search_core.analysis import STOP_WORDS, fold, singular, words
from search_core.course import Course
from search_core.offering import providers

#: Words that name no subject, as `singular` spells them.
_GENERAL = STOP_WORDS | frozenset(
    map(
        singular,
        """introduction intro introductory introducing basic basics fundamental foundation principle essential
        element elementary beginning beginner intermediate advanced general course class complete guide crash primer
        learn study understand understanding getting started get start first step part level everyone everybody
        absolute concept overview survey theory college university all want know knowledge become master mastering
        zero play speak ii iii iv
        de du des d l la le les et en au aux un une y el los del e und der die das zur fur do da em
        base notion fondement fondamentaux principe generale generaux cours partie initiation apprendre theorie
        introduccion fundamento principio basico basica curso parte aprender introducao einfuhrung grundlagen
        введение основы в и для начинающих часть курс""".split(),  # noqa: SIM905
    )
)
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii")
_ORDINALS = (
    "one first premiere primera",
    "two second deuxieme seconde segunda",
    "three third troisieme tercera",
    "four fourth quatrieme",
    "five fifth",
)
_NUMBERS = {word: n for n, own in enumerate(_ORDINALS, 1) for word in own.split()} | dict(
    zip(_ROMAN, range(1, 9), strict=True)
)
_PART_WORD = r"(?:part(?:ie|e)?|pt|teil|часть|level|niveau|nivel|уровень|module|volume|vol|unit|course|semester)"
_ANY_NUMBER = rf"\d{{1,2}}|{'|'.join(_NUMBERS)}"
#: A bare number ends a title or its main part. "World War II", "Web 2.0" and "Python 3" are names.
_PART = re.compile(
    rf"""\b{_PART_WORD}\W{{0,2}}(?P<named>{_ANY_NUMBER}|[a-d])\b(?:\s*(?:of|/|sur|de)\s*\d+)?
      | \b(?P<ordinal>{_ANY_NUMBER})(?:e|ere|re|eme|st|nd|rd|th)?[ -](?:part(?:ie|e)?|year|semester)\b(?!\W{{0,2}}\d)
      | (?:(?<=[^\W\d])|(?<=\)))(?<!\bwar)(?<!python)(?<!covid)(?<!guerre\ mondiale)[\s,:(\#-]+
        (?P<bare>[1-9]|{"|".join(_ROMAN)}|(?<=\ )[a-d](?=$|:))(?=\s*(?:$|[:(),–—]|[-.]\s|\s-))""",
    re.VERBOSE,
)
_STAGES = (
    r"elementary|beginn(?:ing|ers?)|introductory|basics?|elementaire|debutants?|basico|начальный",
    r"intermediate|intermediaire|moyen|intermedio",
    r"advanced|avancee?s?|approfondie?s?|avanzad[oa]s?|продвинутый",
)
_STAGE = re.compile(rf"\b(?:{'|'.join(f'({stage})' for stage in _STAGES)})\b")
_SEQUEL = re.compile(r"\b(?:graduate|doctoral|honou?rs|capstone|complements?|approfondissements?|further)\b")


class Part(NamedTuple):
    #: The title's words before the number, without those of its stage.
    stem: tuple[str, ...]
    #: From 0 for an elementary course, or one that does not say, to 2 for an advanced one.
    stage: int
    #: 0 if there is none.
    number: float

    @property
    def is_later(self) -> bool:
        return self.stage > 0 or self.number >= 2


def is_telling(key: str) -> bool:
    """Whether a word, as `singular` spells it, may be part of a subject's name."""
    return key not in _GENERAL and not key.isdecimal()


def telling_words(text: str) -> set[str]:
    return set(filter(is_telling, map(singular, words(text))))


def is_for_the_experienced(title: str) -> bool:
    return part_of(title).is_later or bool(_SEQUEL.search(fold(title)))


def part_of(title: str) -> Part:
    text, number = fold(title), 0.0
    if found := _PART.search(text):
        number, rest = _number(found), text[found.end() :]
        before = text[: found.start()]
        if words(series := before.rpartition("(")[2]) and ")" not in series:  # as in "Sequencing (Genomics II)"
            before = series
        # As in "Level 2: Part B" and "Third-Year Welsh II".
        if (inner := _PART.search(rest)) and not (words(before) and words(rest[: inner.start()])):
            number, rest = number + _number(inner) / 100, rest[: inner.start()]
        text = before if words(before) else rest
    elif _STAGE.search(main := text.partition(":")[0]) and len(words(main)) > 1:  # as in "Advanced Welsh: Poetry"
        text = main
    # "From Beginner to Advanced" starts at the start.
    stage = min(((one.lastindex or 1) - 1 for one in _STAGE.finditer(text)), default=0)
    stem = (singular(word) for word in words(_STAGE.sub(" ", text)))
    return Part(
        tuple(word for word in stem if word not in STOP_WORDS and word not in ("niveau", "level")), stage, number
    )


def _number(found: re.Match[str]) -> int:
    written = found[found.lastgroup or 0]
    return int(written) if written.isdecimal() else _NUMBERS.get(written) or "abcd".index(written) + 1


def find_series(courses: Sequence[Course], names_subject: Sequence[bool]) -> Iterator[list[list[int]]]:
    """The parts of each series in order, each as the rows of its runs. A series has one provider."""
    groups: dict[object, dict[tuple[int, float], list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, course in enumerate(courses):
        if (part := part_of(course.title)).stem and (part.number or names_subject[row]):
            groups[providers(course), course.parent, part.stem][part.stage, part.number].append(row)
    for parts in groups.values():
        # A title with no number is the first part only where no other is.
        order = sorted(place for place in parts if place[1] or (place[0], 1) not in parts)
        if len(order) > 1:
            yield [parts[place] for place in order]
