"""What we found for a learner's text, in the terms that a site's engine can use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from search_core.analysis import fold

#: A text of so many words is seldom in a title by chance.
_DISTINCTIVE_WORDS = 3
#: A document that has all the typed words, and that we do not know, follows at most a page of those that we do.
_LAST_PLACE_OF_UNKNOWN = 10


def title_key(text: str) -> str:
    """As an engine's usual analysis sees it, with no case, accents or punctuation."""
    return " ".join(re.findall(r"\w+", fold(text)))


@dataclass(frozen=True)
class Matches:
    """Ids of courses. The first four groups share no course, and are in the order in which they rank."""

    text: str
    pinned: Sequence[str] = ()
    #: Those whose title is just the text.
    titled: Sequence[str] = ()
    ranked: Sequence[str] = ()
    #: Those past `proxy.max_matches`. They match too, since the site's filters may leave no others.
    unranked: Sequence[str] = ()
    #: One for each of `ranked`.
    scores: Sequence[float] = ()
    corrected: str | None = None
    #: How many have all the typed words.
    complete: int = 0
    #: Those whose title holds the text, in our copy. Any other that the engine finds so is new to us.
    title_holders: Sequence[str] = ()
    #: Whether the text rules some words out. A document that has all the typed words is then just what is not wanted.
    excludes: bool = False

    @property
    def ids(self) -> list[str]:
        return [*self.pinned, *self.titled, *self.ranked, *self.unranked]

    def __len__(self) -> int:
        return len(self.pinned) + len(self.titled) + len(self.ranked) + len(self.unranked)

    @property
    def is_distinctive(self) -> bool:
        """Whether any title that newly holds the text should lead, even that of a course which we rank elsewhere."""
        return len(title_key(self.text).split()) >= _DISTINCTIVE_WORDS

    @property
    def place_of_unknown(self) -> int:
        """Where in `ranked` a document belongs that has all the typed words, and that we did not find."""
        return min(self.complete, _LAST_PLACE_OF_UNKNOWN)
