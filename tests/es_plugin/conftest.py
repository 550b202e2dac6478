from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from es_plugin.cluster.generations import Generations
from es_plugin.embedded import write_embedded
from es_plugin.opening import open_engine
from search_core.course import Course
from search_core.ragged import starts_of
from search_core.settings import Engine
from search_core.vectors import Vectors, quantize, unit, write_vectors

COURSES, WIDTH = 800, 32


@pytest.fixture(scope="module")
def simulated(engine, new_folder):
    """A catalogue larger than what an engine returns, made without a model.

    Row r has "clay" if r < 600, and its BM25 score falls with r // 20. It has "pot" if r is even. Its passages lie
    about axis r % 4, but for the openings of subject 3, which lie about axis 4. Course 0 has a last passage on axis 5.
    """
    folder, chance, axes = new_folder(), np.random.default_rng(0), np.eye(WIDTH)
    starts = starts_of([12] + [3] * (COURSES - 1))
    subjects = (np.arange(COURSES) % 4).repeat(np.diff(starts))
    subjects[starts[3:-1:4]], subjects[11] = 4, 5
    passages = quantize(unit(axes[subjects] + chance.normal(0, 0.08, (len(subjects), WIDTH))))
    write_vectors(passages[starts[:-1]], passages, starts, folder)
    vectors, placement = Vectors(folder), None
    documents = [
        {"body": " ".join(["clay"] * (30 - row // 20) + ["pot" if row % 2 == 0 else "jar"]) + " x" * min(row // 20, 30)}
        for row in range(COURSES)
    ]
    if engine == "embedded":
        write_embedded(documents, folder)
    else:
        cluster = Generations([engine], Engine(urls=(engine,)), folder.name)
        placement = cluster.plan("simulated")
        courses = [Course(id=str(row), title="") for row in range(COURSES)]
        cluster.write(placement, courses, documents, vectors, lambda _: None)

    def opened(**changes):
        manifest = SimpleNamespace(cluster=placement and replace(placement, **changes))
        return open_engine(SimpleNamespace(folder=folder, vectors=vectors, manifest=manifest), Engine(candidates=40))

    return SimpleNamespace(
        open=opened, engine=opened(), placement=placement, vectors=vectors, axes=quantize(axes), rows=np.arange(COURSES)
    )
