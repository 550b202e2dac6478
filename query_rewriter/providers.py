"""Finds a provider or a platform in a query, by any of the names that learners use for it."""

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from search_core.analysis import fold
from search_core.names import NameFinder
from search_core.ragged import extended

FIELDS = ("org", "platform")

_TOKEN = re.compile(r"[^\W_]+(?:['’]s\b)?")
_PARTNERS = re.compile(r"\|+|[()/]| & | - ")
#: Between a university and its campus, or between two partners.
_CAMPUS = re.compile(r",| at |[-–]")
_LINKS = frozenset("the of at and for in de del della di degli la le du des d van der fur".split())  # noqa: SIM905
_INSTITUTION = re.compile(r"univers\w+|college|institut[eo]?|school|ecole|hochschule|studi|academy|foundation|system")
#: Names that no rule could derive.
_NICKNAMES = {
    "california institute technology": ("caltech",),
    "california institute arts": ("calarts",),
    "futurelearn": ("future learn",),
    "georgia institute technology": ("gatech",),
    "pennsylvania state university": ("penn state",),
    "university pennsylvania": ("penn",),
    "universite catholique louvain": ("uclouvain",),
    "uclouvain": ("louvain", "uc louvain"),
}
#: Two letters stand for too many things.
_MIN_INITIALS = 3
#: As in UPenn and UMich.
_CLIPPED = 4
#: A short name goes to each provider that has at least this share of the courses of its largest claimant.
_CLAIM_SHARE = 1 / 3


@dataclass(frozen=True)
class ProviderName:
    #: The spellings of the provider in the catalogue, as (field, label), the commonest first.
    labels: tuple[tuple[str, str], ...]
    #: Whether it can be nothing but a name, as "Rice University" is and "Rice" is not.
    is_full: bool


class Providers:
    def __init__(self, counts: Mapping[tuple[str, str], int]) -> None:
        """`counts` has the number of courses for each (field, label), and those of the FIELDS count."""
        self._counts = counts
        self._spellings: dict[str, list[tuple[str, str]]] = {}
        #: For each short name, the full names that it could stand for, each after its closeness.
        self._claims: dict[str, list[tuple[int, str]]] = {}
        self._finder = NameFinder(self._claims)
        self._names: dict[str, ProviderName | None] = {}
        self._add(counts)

    def having(self, named: Iterable[tuple[str, str]]) -> "Providers":
        """It knows these too, for when they are among the counts."""
        other = copy.copy(self)
        other._add(named)
        return other

    def _add(self, named: Iterable[tuple[str, str]]) -> None:
        spellings, claims = defaultdict(list), defaultdict(list)
        for field, label in named:
            for full_name in _full_names(label) if field in FIELDS else ():
                if (field, label) not in self._spellings.get(full_name, ()):
                    spellings[full_name].append((field, label))
        for full_name in spellings.keys() - self._spellings.keys():
            for closeness, name in _short_names(full_name):
                claims[_without_links(name)].append((closeness, full_name))
        if spellings:
            self._spellings, self._claims = extended(self._spellings, spellings), extended(self._claims, claims)
            self._finder = NameFinder(self._claims)

    def among(self, counts: Mapping[tuple[str, str], int]) -> "Providers":
        """As if it had been made from these, whose providers it knows."""
        other = copy.copy(self)
        other._counts, other._names = counts, {}
        return other

    def find(self, text: str) -> Iterator[tuple[int, int, ProviderName]]:
        """The span of each name in the text. Of those with one start, the longest comes first."""
        tokens = [token for token in _TOKEN.finditer(_mended(text)) if fold(token[0]) not in _LINKS]
        for start, end, name in self._finder.find([fold(token[0]) for token in tokens]):
            if name not in self._names:
                self._names[name] = self._settled(name)
            if found := self._names[name]:
                yield tokens[start].start(), tokens[end - 1].end(), found

    def _settled(self, name: str) -> ProviderName | None:
        counts = self._counts
        for closeness, claims in groupby(sorted(self._claims[name]), itemgetter(0)):
            claimants = {one: own for _, one in claims if (own := counts.keys() & self._spellings[one])}
            if not claimants:
                continue
            sizes = Counter[str]()
            for full_name, own in claimants.items():
                sizes[_without_links(full_name)] += sum(counts[label] for label in own)
            least = 0 if closeness == 0 else _CLAIM_SHARE * max(sizes.values())
            labels = {label for one, own in claimants.items() if sizes[_without_links(one)] >= least for label in own}
            is_full = " " in name and any(_INSTITUTION.fullmatch(word) or word == "tech" for word in name.split())
            return ProviderName(tuple(sorted(labels, key=lambda one: (-counts[one], one))), is_full)
        return None


def _full_names(label: str) -> Iterator[str]:
    """The label, and each partner in it. A campus is set off by a comma, whatever the label has."""
    label = _mended(label)
    for partner in {label, *_PARTNERS.split(label)}:
        pieces = [" ".join(map(fold, _TOKEN.findall(piece))) for piece in _CAMPUS.split(partner)]
        if pieces := [piece for piece in pieces if _without_links(piece)]:
            yield " , ".join(pieces)
            yield from (piece for piece in pieces if " " in piece and _INSTITUTION.search(piece))


def _short_names(full_name: str) -> Iterator[tuple[int, str]]:
    """Each with how far it is from the name itself. A name goes to the providers that it is closest to."""
    head, _, campus = full_name.partition(" , ")
    words, campus = _without_links(full_name).split(), _without_links(campus)
    own = [word for word in words if not _INSTITUTION.fullmatch(word)]
    if not own:
        return
    core = " ".join(own)
    yield from ((0, name) for name in (full_name, core, *_NICKNAMES.get(" ".join(words), ())))
    if len(initials := _initials(words)) >= _MIN_INITIALS:
        yield from ((0, name) for name in (initials, f"{initials}x"))
    if any(word.startswith("univers") for word in words):
        yield from ((0, name) for name in (f"university {core}", f"{core} university", f"u {core}", f"{core} uni"))
    if len(own) == 1:
        yield from ((1, name) for name in (f"{core}x", f"u{core}", f"u{core[:_CLIPPED]}"))
    if (place := " ".join(word for word in own if not word.startswith("techn"))) not in ("", core):
        yield from ((1, name) for name in (f"{place} tech", f"tu {place}"))
    if campus and not _INSTITUTION.search(campus):
        short_head = _initials(_without_links(head).split())
        yield from ((1, name) for name in (campus, f"{short_head} {campus}"))
    elif len(words) == 3 and words[0].startswith("univers"):  # a campus that no comma sets off
        yield from ((1, f"{letters} {words[2]}") for letters in (f"u{words[1][0]}", f"{words[1][0]}u"))
    if len(own) > 1 and own != words:
        yield from ((2, name) for name in (own[0], own[-1], " ".join(words[:2])))


def _mended(text: str) -> str:
    """An accented e is the letter that a wrong encoding most often loses."""
    return text.replace("\ufffd", "e")


def _without_links(name: str) -> str:
    return " ".join(word for word in name.split() if word not in _LINKS and word != ",")


def _initials(words: Sequence[str]) -> str:
    return "".join(word[0] for word in words)
