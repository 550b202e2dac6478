"""An index run that goes on from what a stopped one had embedded."""

import os
import shutil
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
from msgspec.structs import replace

import moocsearch
from indexer import build, kept_vectors
from indexer.kept_vectors import KeepingEmbedder
from indexer.progress import Progress, alongside
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.inference.embedder import Embedder
from search_core.inference.network import Network
from search_core.inference.runner import Runner
from search_core.inference.store import exported
from search_core.sample import sample_rows
from search_core.settings import Models

TEXTS = [row["title"] for row in sample_rows()[:6]]


class Lines(Progress):
    def __init__(self):
        self.lines = []

    def say(self, line):
        self.lines.append(line)


@pytest.fixture
def embedded(monkeypatch):
    """Every text that goes through a model."""
    seen, run_bulk = [], Runner.run_bulk

    def noting(self, texts, *more):
        seen.extend(texts)
        return run_bulk(self, texts, *more)

    monkeypatch.setattr(Runner, "run_bulk", noting)
    return seen


def test_no_text_is_embedded_twice_and_the_kept_work_then_goes(index_rows, tmp_path, monkeypatch, embedded):
    """A kill leaves the files as they are at that moment, so a copy taken then stands for one."""
    killed, seal = Home(tmp_path / "killed"), build.seal

    def copy_then_seal(*arguments):
        shutil.copytree(tmp_path / "home", killed.path, copy_function=os.link)
        seal(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(build, "seal", copy_then_seal)
        home = Home(index_rows(sample_rows()[:8], tmp_path / "home"))
    assert (len(embedded) > 24, home.embedding_folder.exists()) == (True, False)

    embedded.clear()
    moocsearch.index(home.path / "courses.jsonl", home=killed.path, progress=(progress := Lines()))
    assert embedded == []
    assert sum(line.startswith("Resuming") for line in progress.lines) == 2
    whole, resumed = Bundle.current(home), Bundle.current(killed)
    np.testing.assert_array_equal(resumed.vectors.passages, whole.vectors.passages)
    np.testing.assert_array_equal(resumed.multilingual.vectors, whole.multilingual.vectors)
    assert not killed.embedding_folder.exists()


@pytest.mark.slow
def test_a_torn_file_loses_only_its_own_texts_and_another_model_or_role_gets_none(tmp_path, monkeypatch, embedded):
    home, network = Home(tmp_path), Network.load(exported(Models().embedder, "embedder"), bulk=True)
    monkeypatch.setattr(kept_vectors, "_BATCHES_OF_CHARACTERS", 0)  # a file for each text
    expected = [Embedder(network).documents([text])[0] for text in TEXTS]

    def fresh_texts(embed=KeepingEmbedder.documents):
        embedded.clear()
        np.testing.assert_array_equal(embed(KeepingEmbedder(network, home, Progress()), TEXTS), expected)
        return len(embedded)

    assert (fresh_texts(), fresh_texts()) == (6, 0)
    empty, short, zeroed, *_ = home.embedding_folder.rglob("*.npz")
    empty.write_bytes(b"")
    short.write_bytes(short.read_bytes()[:500])
    zeroed.write_bytes(zeroed.read_bytes()[:500] + bytes(100) + zeroed.read_bytes()[600:])
    assert (fresh_texts(), fresh_texts(KeepingEmbedder.queries)) == (3, 6)
    network.card = replace(network.card, identity="other")
    assert fresh_texts() == 6


def test_a_failure_ends_the_job_that_runs_alongside():
    started, ends = threading.Event(), []

    def endless(progress):
        with progress.counting("Embedding", 1) as advance, pytest.raises(CancelledError):
            started.set()
            while True:
                advance(0)
        ends.append("cancelled")

    with pytest.raises(KeyboardInterrupt), alongside(endless, Progress(), at_once=True):
        started.wait()
        raise KeyboardInterrupt
    assert ends == ["cancelled"]
