"""One immutable version of everything that a search reads."""

import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from search_core.accents import Accents
from search_core.analyzer import Analyzer
from search_core.columns import Columns
from search_core.course import Course
from search_core.coverage import TermPlaces
from search_core.extra_columns import ExtraColumn
from search_core.home import Home
from search_core.inference.card import Kind, ModelCard, read_card
from search_core.keywords import Keywords, KeywordTables
from search_core.knowledge.base import KnowledgeBase
from search_core.language_use import LanguageUse
from search_core.learned import Learned
from search_core.manifest import Calibration, read_manifest, verify
from search_core.multilingual import MultilingualVectors
from search_core.records import Records
from search_core.substance import Substance
from search_core.suggestions import SuggestionIndex
from search_core.topics import Topics
from search_core.vectors import Vectors
from search_core.vocabulary import Vocabulary, VocabularyTables
from search_core.word_counts import WordCounts
from search_core.word_forms import WordForms


class _Extra(msgspec.Struct):
    extra: dict[str, Any] = {}


class Bundle:
    """Every file is read or mapped here, so an open bundle outlives the deletion of its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        verify(self.manifest, folder)
        #: Earlier bundles lack them, and keep the analysis that they were built with.
        self.word_forms = WordForms.read(folder) if WordForms.exists(folder) else None
        simplified = self.word_forms.simplified if self.word_forms else None
        self.analyzer = Analyzer(self.manifest.stemmer, simplified, exact_forms=self.manifest.exact_forms)
        self.courses = Records(folder, "courses", Course)
        self.columns = Columns(folder)
        self.vectors = Vectors(folder)
        self.multilingual = MultilingualVectors.read(folder) if self.manifest.multilingual else None
        self.accents = Accents.read(folder) if Accents.exists(folder) else None
        self.vocabulary = Vocabulary(VocabularyTables.read(folder))
        #: Earlier bundles lack it, and state only the languages that their source did.
        self.language_use = LanguageUse.read(folder) if LanguageUse.exists(folder) else None
        #: Earlier bundles lack these two, and are ranked without their signals.
        self.term_places = TermPlaces.read(folder) if TermPlaces.exists(folder) else None
        self.substance = Substance.read(folder) if Substance.exists(folder) else None
        self.learned = Learned.read(folder)
        self.keywords = Keywords(KeywordTables.read(folder), self.learned)
        self.topics = Topics.read(folder)
        self.knowledge = KnowledgeBase.read(folder)
        self.suggestions = SuggestionIndex.read(folder)
        self.word_counts = WordCounts.read(folder)
        self._extras: dict[str, ExtraColumn] = {}
        #: The courses of a site's index that its profile does not call public.
        self.private_ids = frozenset(self.manifest.site.private_ids if self.manifest.site else ())
        #: The number of the last edit that it has. Edits lay others over it, and only then do the next two vary.
        self.last_edit = self.manifest.last_edit
        #: For each row, the number of the edit that gave it its course, and whether the course is still there.
        self.revisions = np.zeros(len(self.courses), np.int64)
        self.is_present = np.ones(len(self.courses), np.bool_)

    @cached_property
    def extra_columns(self) -> tuple[str, ...]:
        """The names of the source's columns that fill no field of a course."""
        return tuple(dict.fromkeys(name for course in self.courses.projected(_Extra) for name in course.extra))

    def course_with(self, course_id: str) -> Course | None:
        """Hidden or not."""
        row = self.columns.row_of.get(course_id)
        return None if row is None else self.courses[row]

    def extra_column(self, name: str) -> ExtraColumn:
        if name not in self._extras:
            self._extras[name] = ExtraColumn.of(name, (one.extra.get(name) for one in self.courses.projected(_Extra)))
        return self._extras[name]

    def having(self, learned: Learned) -> "Bundle":
        """As it would be with this in place of what it has learned."""
        other = copy.copy(self)
        other.learned, own = learned, self.learned
        if learned.links != own.links or not np.array_equal(learned.matcher, own.matcher):  # type: ignore[arg-type]
            other.keywords = Keywords(self.keywords.tables, learned)
        return other

    def calibrated(self, calibration: Calibration) -> "Bundle":
        """As it would be with a query encoder of this scale."""
        other = copy.copy(self)
        other.manifest = msgspec.structs.replace(self.manifest, calibration=calibration)
        return other

    @classmethod
    def current(cls, home: Home) -> "Bundle":
        return cls(home.bundle_folder(home.state().current))


def model_folder(bundle_folder: Path, kind: Kind) -> Path:
    return bundle_folder / "models" / kind


def installed_card(bundle_folder: Path, kind: Kind) -> ModelCard | None:
    folder = model_folder(bundle_folder, kind)
    return read_card(folder) if folder.exists() else None


def multilingual_folder(bundle_folder: Path) -> Path:
    return bundle_folder / "models" / "multilingual"
