"""One change to one course, with all that a server needs to search it."""

from typing import Any

import msgspec
import numpy as np

from search_core.course import Course
from search_core.manifest import Manifest
from search_core.vectors import Vector


class Recipe(msgspec.Struct, frozen=True):
    """What a course's terms and vectors depend on. A model is named by its identity."""

    embedder: str
    multilingual: str
    stemmer: str
    separate_fields: tuple[str, ...]

    @classmethod
    def of(cls, manifest: Manifest) -> "Recipe":
        multilingual = manifest.multilingual.identity if manifest.multilingual else ""
        return cls(manifest.embedder.identity, multilingual, manifest.stemmer, manifest.separate_fields)


class Prepared(msgspec.Struct, frozen=True):
    """What the writer works out, so that no other server needs the models that read courses."""

    recipe: Recipe
    #: The terms of each of the engine's fields, and the place of each term as `TermPlaces` has it.
    document: dict[str, str]
    places: dict[str, int]
    #: The title's vector and then each passage's.
    vectors: bytes
    multilingual: bytes
    #: As in `Substance`.
    placeholder: float
    detail: float

    def vector_rows(self, width: int) -> Vector:
        return np.frombuffer(self.vectors, np.int8).reshape(-1, width)


class Edit(msgspec.Struct, frozen=True, omit_defaults=True):
    #: The microseconds since 1970, and above that of every earlier edit whatever the clock does.
    number: int
    id: str
    #: None deletes it.
    course: Course | None = None
    #: The source's own value of each field that the edit overrules. None overrules the source's whole record, or its
    #: lack of one. With no fields, the source agrees, and an index run has nothing to apply.
    overruled: dict[str, Any] | None = None
    #: None once every kept bundle has the edit.
    prepared: Prepared | None = None
    #: Whether only some of a site's users may see the course.
    is_private: bool = False
    #: For a lesson, the facts of its course at the time, which tell those that it took over from its own.
    parent: Course | None = None

    @property
    def holds(self) -> bool:
        return self.overruled != {}
