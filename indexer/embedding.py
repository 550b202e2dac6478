"""Vectors for every title and passage. Only text that the previous bundle lacks goes through the model."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.progress import Progress
from search_core.bundle import Bundle
from search_core.course import Course, course_text, passage_places
from search_core.inference.embedder import Embedder
from search_core.ragged import starts_of
from search_core.vectors import Vector, write_vectors

_KEYS_FILE = "embedded_texts.npy"


class Embedded(NamedTuple):
    #: How many courses needed the model.
    fresh: int
    #: For each course, as in an `Outline`.
    places: list[tuple[int, ...]]


def embed_courses(
    courses: Sequence[Course],
    embedder: Embedder,
    previous: Bundle | None,
    folder: Path,
    progress: Progress,
    starting: Callable[[], object],
) -> Embedded:
    """Writes the vectors. `previous` has the same embedder.

    `starting` is called as the model starts, and only if some course needs it.
    """
    keys = [_key(course) for course in courses]
    known = _reusable(previous)
    fresh = {key: course for key, course in zip(keys, courses, strict=True) if key not in known}
    cut = {key: embedder.passages(course) for key, course in fresh.items()}
    texts = {key: [fresh[key].title, *own.texts] for key, own in cut.items()}
    numbers = {text: n for n, text in enumerate(dict.fromkeys(text for own in texts.values() for text in own))}
    if fresh:
        starting()
    with progress.counting("Embedding titles and passages", len(numbers)) as advance:
        vectors = embedder.documents(list(numbers), advance)
    for key, own in texts.items():
        known[key] = vectors[numbers[own[0]]], vectors[[numbers[text] for text in own[1:]]]

    titles, passages = zip(*(known[key] for key in keys), strict=True)
    write_vectors(np.stack(titles), np.concatenate(passages), starts_of(map(len, passages)), folder)
    np.save(folder / _KEYS_FILE, np.frombuffer(b"".join(keys), "V16"))
    places = _places_in(previous) | {key: own.places for key, own in cut.items()}
    for key, course in zip(keys, courses, strict=True):
        if len(places[key]) + 1 != len(known[key][1]):  # an earlier release did not store them
            places[key] = embedder.passages(course).places
    return Embedded(sum(key in fresh for key in keys), [places[key] for key in keys])


def _key(course: Course) -> bytes:
    return hashlib.blake2b(f"{course.title}\0{course_text(course)}".encode(), digest_size=16).digest()


def _places_in(previous: Bundle | None) -> dict[bytes, tuple[int, ...]]:
    return {_key(course): passage_places(course) for course in previous.courses} if previous else {}


def _reusable(previous: Bundle | None) -> dict[bytes, tuple[Vector, Vector]]:
    if previous is None:
        return {}
    keys: NDArray[np.void] = np.load(previous.folder / _KEYS_FILE)
    vectors = previous.vectors
    passages = np.split(vectors.passages, vectors.starts[1:-1])
    return dict(zip(keys.tolist(), zip(vectors.titles, passages, strict=True), strict=True))
