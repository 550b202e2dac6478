"""The knowledge base of a bundle."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from search_core.knowledge.entity import Entity
from search_core.knowledge.linker import Linker
from search_core.ragged import Rows, totals
from search_core.records import Records
from search_core.tables import read_tables
from search_core.vectors import Floats, Vector

FOLDER = "knowledge"
#: The ids of entities that were mined from the catalogue start with this.
MINED = "catalogue:"
BUILT_IN = "builtin:"


class KnowledgeBase:
    def __init__(self, folder: Path) -> None:
        tables = read_tables(folder / FOLDER)
        self.entities = Records(folder, "entities", Entity)
        #: Of each entity's label and description, or of its courses, centred.
        self.vectors: Vector = tables["vectors"]
        self.linker = Linker(tables["senses"], self.vectors)
        #: Of each entity's name as a query, not centred. Mined proper names come last, and have none.
        self.label_vectors: Vector = tables["label_vectors"]
        #: The model's mean vector over many subjects, which `centred` takes away.
        self.centre: Floats = tables["centre"]
        self._starts: Rows = tables["starts"]
        self._rows: Rows = tables["rows"]

    def courses(self, entity: int) -> Rows:
        return self._rows[self._starts[entity] : self._starts[entity + 1]]

    def counts(self, visible: NDArray[np.bool_]) -> Rows:
        return totals(self._starts, visible[self._rows])
