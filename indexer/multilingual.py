"""The multilingual vector of every course. Only text that the previous bundle lacks goes through the model."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from indexer.calibration import chance_similarity
from indexer.kept_vectors import KeepingEmbedder
from indexer.languages import accents
from indexer.models import has_same_vectors
from indexer.progress import Progress
from search_core.bundle import Bundle, multilingual_folder
from search_core.course import Course
from search_core.home import Home
from search_core.inference.card import ModelCard, read_card
from search_core.inference.device import Device, bulk_runner, choose_device
from search_core.inference.embedder import Embedder
from search_core.inference.store import derived, exported
from search_core.multilingual import COURSE_TOKENS, MultilingualVectors, course_opening
from search_core.settings import Models
from search_core.vectors import Vector


def write_multilingual(
    courses: Sequence[Course], models: Models, previous: Bundle | None, home: Home, folder: Path, progress: Progress
) -> ModelCard | None:
    """Puts the model, the vectors and the accents that the model needs into the bundle, if the settings name one."""
    if not models.multilingual:
        return None
    source = exported(models.multilingual, "embedder", models.precision, progress.say)
    card, old, known = read_card(source), previous.manifest.multilingual if previous else None, {}
    if previous and previous.multilingual and old and has_same_vectors(old, card, models):
        known = dict(zip(previous.multilingual.keys.tolist(), previous.multilingual.vectors, strict=True))
    if previous and old == card:
        # It is the largest part of a bundle and never changes, so the kept bundles share one copy.
        shutil.copytree(multilingual_folder(previous.folder), multilingual_folder(folder), copy_function=_share)
    else:
        shutil.copytree(source, multilingual_folder(folder))

    @cache
    def embedder() -> Embedder:
        return KeepingEmbedder(bulk_runner(multilingual_folder(folder), choose_device(models.device)), home, progress)

    texts = list(map(course_opening, courses))
    keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
    if fresh := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        with progress.counting("Embedding for other languages", len(fresh)) as advance:
            known |= zip(fresh, embedder().documents(list(fresh.values()), advance, COURSE_TOKENS), strict=True)
    vectors = np.stack([known[key] for key in keys])
    languages = np.unique([course.language for course in courses], return_inverse=True)[1].astype(np.int16)
    chance = chance_similarity(vectors, card, embedder)
    MultilingualVectors(vectors, np.frombuffer(b"".join(keys), "V16"), languages, chance).write(folder)
    accents().write(folder)
    return card


def with_texts(
    folder: Path, card: ModelCard | None, device: Device, texts: Sequence[str]
) -> tuple[Vector, Vector] | None:
    """The vectors that were written for the courses, and those of texts that many catalogues have in common."""
    if card is None:
        return None

    def embed() -> Vector:
        return Embedder(bulk_runner(multilingual_folder(folder), device)).documents(texts, tokens=COURSE_TOKENS)

    return MultilingualVectors.read(folder).vectors, derived(embed, card.identity, texts)


def _share(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # some file systems have no hard links
        shutil.copy(source, target)
