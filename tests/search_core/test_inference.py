import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache
from msgspec.structs import replace
from scipy.stats import spearmanr

from search_core.course import Course
from search_core.errors import ModelError
from search_core.inference.embedder import PASSAGE_TOKENS, USUAL_QUERIES, Embedder
from search_core.inference.network import Network
from search_core.inference.original import Original
from search_core.inference.store import exported
from search_core.sample import sample_rows
from search_core.settings import Models
from search_core.vectors import unit

TEXTS = [f"{row['title']}. {row['description']}" for row in sample_rows()[::5]]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def embedder():
    return Embedder(Network.load(exported(Models().embedder, "embedder"), usual=USUAL_QUERIES))


def test_the_exported_embedder_agrees_with_sentence_transformers(embedder):
    from sentence_transformers import SentenceTransformer

    texts = ["art", "how do I get better at writing for the stage and screen without a teacher", *TEXTS[:8]]
    original = SentenceTransformer(Models().embedder, device="cpu")
    original.max_seq_length = PASSAGE_TOKENS
    expected = original.encode(texts, normalize_embeddings=True)
    assert (unit(embedder.documents(texts)) * expected).sum(axis=1).min() > 0.99
    assert unit(embedder.query(texts[0])) @ expected[0] > 0.99
    assert unit(embedder.query(texts[1])) @ expected[1] > 0.99


def test_the_exported_cross_encoder_agrees_with_sentence_transformers():
    from sentence_transformers import CrossEncoder

    pairs = [(query, text) for query in ("learn to program", "healthy living") for text in TEXTS]
    expected = CrossEncoder(Models().cross_encoder, device="cpu", max_length=64).predict(pairs)
    network = Network.load(exported(Models().cross_encoder, "cross-encoder"))
    assert spearmanr(network.run(pairs, 64)[:, 0], expected)[0] > 0.95


def test_threads_get_their_own_answers(embedder):
    queries = [text[: 10 + 9 * number] for number, text in enumerate(TEXTS[:24])]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(embedder.query, queries))
    assert np.array_equal(together, [embedder.query(query) for query in queries])


def test_passages_cover_a_long_text_and_each_fits_the_model(embedder):
    course = Course("1", "Survey", " ".join(TEXTS))
    passages = embedder.passages(course).texts
    assert "".join("".join(p.removeprefix("Survey.") for p in passages).split()) == "".join(course.description.split())
    assert max(len(embedder.network.batcher.token_offsets(p)) for p in passages[:-1]) <= PASSAGE_TOKENS + 2


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="Cannot load the embedder"):
        exported(str(tmp_path), "embedder")


def test_an_embedder_is_refused_as_a_cross_encoder():
    with pytest.raises(ModelError, match="does not give one relevance score"):
        exported("sentence-transformers/all-MiniLM-L6-v2", "cross-encoder")


def test_searching_loads_no_torch_and_reaches_for_no_network(sample_home, tmp_path):
    program = f"""
import sys, threading
attempts = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.fork"):
        attempts.append(event)
        raise OSError("refused by the test")
sys.addaudithook(refuse)
import moocsearch
assert moocsearch.Search({str(sample_home)!r}).search("violin").total
for thread in threading.enumerate():
    if thread is not threading.current_thread():
        thread.join(5)
assert "torch" not in sys.modules
assert not attempts, attempts
"""
    # CI=true silences OpenVINO's telemetry by itself, which would hide a missing opt-out.
    environment = {name: value for name, value in os.environ.items() if name != "CI" and "TELEMETRY" not in name}
    subprocess.run([sys.executable, "-c", program], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*_ga_cid"))


def test_a_card_s_revision_is_loaded_after_the_hub_has_moved_on(tmp_path, monkeypatch):
    name = Models().cross_encoder
    card = Original(name, "cross-encoder").card
    cached = Path(try_to_load_from_cache(name, "config.json")).parents[2]
    copy = shutil.copytree(cached, tmp_path / cached.name, symlinks=True)
    newer = shutil.copytree(copy / "snapshots" / card.revision, copy / "snapshots" / ("1" * 40))
    settings = json.loads((newer / "tokenizer_config.json").read_text())
    (newer / "tokenizer_config.json").write_text(json.dumps(settings | {"model_max_length": 99}))
    (copy / "refs/main").write_text(newer.name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))

    assert Original(name, "cross-encoder").card == replace(card, revision=newer.name, max_tokens=99)
    assert Original(name, "cross-encoder", revision=card.revision).card == card
