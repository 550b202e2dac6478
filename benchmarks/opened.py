"""A home's bundle, with its embedder as indexing uses it."""

from pathlib import Path

from indexer.text_vectors import TextVectors, TextVectorTables
from search_core.bundle import Bundle, model_folder
from search_core.home import Home
from search_core.inference.embedder import Embedder
from search_core.inference.network import Network


def opened(path: Path) -> tuple[Bundle, TextVectors]:
    home = Home.locate(path)
    bundle = Bundle.current(home)
    embedder = Embedder(Network.load(model_folder(bundle.folder, "embedder"), bulk=True))
    return bundle, TextVectors(embedder, TextVectorTables.read(bundle.folder))
