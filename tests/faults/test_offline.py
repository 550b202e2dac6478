import json
import os
import subprocess
import sys

import pytest

from feedback_loop import reference
from search_core.inference.card import ADAPTED_KINDS
from search_core.inference.store import exported, exported_for
from search_core.settings import Models

PROGRAM = """
import os, signal, sys
attempts = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append((event, arguments))
        raise OSError("refused by the test")
sys.addaudithook(refuse)

import numpy as np
from feedback_loop.learning.examples import Example, results_of
from feedback_loop.learning.recipes import Recipe
from feedback_loop.learning.relevance import train_relevance
from indexer.progress import Progress
from moocsearch.cli import app
from moocsearch.commands import serving
from pathlib import Path
from search_service.live import LiveSearcher
from search_core.home import Home
from search_core.inference.original import Original
from search_core.settings import Models, Settings

def run(*arguments):
    app([*arguments, "--home", "home"], standalone_mode=False)

run("index", "courses.csv", "--quiet")
run("refresh", "--quiet")
run("evaluate", "--queries", "queries.jsonl", "--qrels", "qrels.tsv")
pipeline = LiveSearcher(Home.locate("home"), Settings()).current().pipeline
grades = np.array([0.0, 3])
example = Example(results_of(pipeline, "music", "music", ()), np.arange(2), grades, grades, np.full(2, 9.0))
card = pipeline.bundle.manifest.cross_encoder
train_relevance([example], pipeline, card, None, Recipe(1e-4, 1, 1), "cpu", Progress())
Original(Models().embedder, "embedder")
serving.show = lambda _: os.kill(os.getpid(), signal.SIGTERM)
run("rerank-server", "--port", "0")
assert not attempts, attempts
"""


@pytest.mark.slow
def test_with_the_models_on_the_disk_nothing_connects_out_or_leaks_at_exit(tmp_path):
    for name in (Models().embedder, Models().multilingual, reference.EMBEDDER):
        exported(name, "embedder")
    for kind in ADAPTED_KINDS:
        exported_for(kind, Models())
    exported(reference.CROSS_ENCODER, "cross-encoder")
    (tmp_path / "courses.csv").write_text("id,title\n1,Music theory\n2,Music history\n3,Tax law\n")
    (tmp_path / "queries.jsonl").write_text(json.dumps({"_id": "q", "text": "music"}))
    (tmp_path / "qrels.tsv").write_text("q\t1\t3\n")
    # Each of these would hide an attempt.
    hiding = ("OFFLINE", "TELEMETRY")
    environment = {name: value for name, value in os.environ.items() if name != "CI" and not name.endswith(hiding)}
    ended = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    assert "leaked" not in ended.stderr
