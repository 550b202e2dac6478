"""One immutable version of everything that a search reads."""

from pathlib import Path

from search_core.analysis import Analyzer
from search_core.catalogue import Catalogue
from search_core.columns import Columns
from search_core.inference.card import Kind
from search_core.manifest import read_manifest, verify
from search_core.vectors import Vectors
from search_core.vocabulary import Vocabulary


class Bundle:
    """Every file is read or mapped here, so an open bundle outlives the deletion of its folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        verify(self.manifest, folder)
        self.analyzer = Analyzer(self.manifest.stemmer)
        self.courses = Catalogue(folder)
        self.columns = Columns(folder)
        self.vectors = Vectors(folder)
        self.vocabulary = Vocabulary(folder)


def model_folder(bundle_folder: Path, kind: Kind) -> Path:
    return bundle_folder / "models" / kind
