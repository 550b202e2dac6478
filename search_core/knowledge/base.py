"""The knowledge base of a bundle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from search_core.knowledge.entity import Entity
from search_core.knowledge.linker import Linker, Sense
from search_core.ragged import Rows, totals
from search_core.records import Records, write_records
from search_core.tables import Tables
from search_core.vectors import Floats, Vector

#: The ids of entities that were mined from the catalogue start with this.
MINED = "catalogue:"
BUILT_IN = "builtin:"
_ENTITIES = "entities"


@dataclass(frozen=True, eq=False)
class KnowledgeTables(Tables):
    FOLDER = "knowledge"

    #: By name, the entities that it may mean.
    senses: dict[str, list[Sense]]
    #: Of each entity's label and description, or of its courses, centred.
    vectors: Vector
    #: Of each entity's name as a query, not centred. Mined proper names come last, and have none.
    label_vectors: Vector
    #: The model's mean vector over many subjects, which `centred` takes away.
    centre: Floats
    #: Postings: `starts[e]:starts[e + 1]` spans the courses of entity e in `rows`.
    starts: Rows
    rows: Rows


class KnowledgeBase:
    def __init__(self, entities: Records[Entity] | list[Entity], tables: KnowledgeTables) -> None:
        self.entities = entities
        self.vectors, self.label_vectors, self.centre = tables.vectors, tables.label_vectors, tables.centre
        self.linker = Linker(tables.senses, tables.vectors)
        self._tables = tables

    @classmethod
    def read(cls, bundle_folder: Path) -> Self:
        return cls(Records(bundle_folder, _ENTITIES, Entity), KnowledgeTables.read(bundle_folder))

    def write(self, bundle_folder: Path) -> None:
        write_records(self.entities, bundle_folder, _ENTITIES)
        self._tables.write(bundle_folder)

    def courses(self, entity: int) -> Rows:
        return self._tables.rows[self._tables.starts[entity] : self._tables.starts[entity + 1]]

    def counts(self, visible: NDArray[np.bool_]) -> Rows:
        return totals(self._tables.starts, visible[self._tables.rows])
