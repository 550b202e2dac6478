"""The subjects as concept expansion reads them."""

from dataclasses import dataclass, field

import numpy as np

from search_core.ragged import Rows
from search_core.tables import Tables
from search_core.vectors import Vector


@dataclass(frozen=True, eq=False)
class Subjects(Tables):
    """An earlier bundle has none."""

    FOLDER = "subjects"

    #: For each of the vocabulary's languages, each subject's label. It is empty where it has no translation.
    labels: list[list[str]] = field(default_factory=list)
    #: Centred.
    vectors: Vector = field(default_factory=lambda: np.empty(0, np.int8))
    #: For each subject, those worth learning next with the best first, and all that may come before it.
    further: list[list[int]] = field(default_factory=list)
    foundations: list[list[int]] = field(default_factory=list)
    #: Each course's subject, or -1.
    of_courses: Rows = field(default_factory=lambda: np.empty(0, np.int64))
