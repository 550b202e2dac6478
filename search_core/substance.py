"""How much each course has to offer one who looks for its subject. No query changes that."""

from dataclasses import dataclass

from search_core.ragged import Scores
from search_core.tables import Tables


@dataclass(frozen=True, eq=False)
class Substance(Tables):
    FOLDER = "substance"

    #: 1 for a title such as "Thesis Research", which names no subject, and less for "Special Topics in Biology".
    placeholder: Scores
    #: Grows with the logarithm of how many courses have the title. The runs of a course count once.
    repeats: Scores
    #: From 0 for a course with no description to 1 for one with a few paragraphs.
    detail: Scores
    #: How near the opening is to the mean of all, in standard deviations. Such a course is near to every query.
    genericness: Scores
