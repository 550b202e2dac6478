import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rerank_server.batches import BatchQueue
from search_core.errors import DeadlineError
from search_core.inference.device import choose_device
from search_core.inference.original import Original
from search_core.sample import sample_rows
from search_core.settings import Models

PAIRS = [(row["skills"][0], row["description"][: 10 + 7 * at]) for at, row in enumerate(sample_rows()[:40])]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def runner():
    """The code that serves a GPU, on a GPU if there is one."""
    device = choose_device("auto")
    return Original(Models().cross_encoder, "cross-encoder", device, half=device == "cuda").trimmed()


@pytest.fixture
def gated(runner, monkeypatch):
    """A queue with one stream, which stands still until the gate opens, and the masks of its batches."""
    gate, masks, infer = threading.Event(), [], runner.infer

    def held(feed):
        masks.append(feed["attention_mask"])
        gate.wait()
        return infer(feed)

    monkeypatch.setattr(runner, "infer", held)
    monkeypatch.setattr(runner, "streams", lambda: 1)
    with ThreadPoolExecutor(50) as pool:
        queue = BatchQueue(runner, 1000)

        def submit(pairs, seconds=60):
            return pool.submit(queue.score, runner.batcher.encode(pairs, 128), time.monotonic() + seconds)

        submit([("a", "b")])
        until(lambda: masks)
        yield queue, submit, gate, masks
        gate.set()


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_requests_share_batches_of_like_length_within_the_budget(runner, gated):
    queue, submit, gate, masks = gated
    futures = [submit([pair]) for pair in PAIRS]
    until(lambda: queue.waiting == len(PAIRS))
    gate.set()
    scores, batches = np.concatenate([future.result() for future in futures]), masks[1:]
    assert len(batches) < len(PAIRS) / 3
    assert max(mask.size for mask in batches) <= runner.batcher.batch_tokens * 1.1
    assert sum(mask.sum() for mask in batches) > 0.75 * sum(mask.size for mask in batches)
    assert scores == pytest.approx(Original(Models().cross_encoder, "cross-encoder").run(PAIRS, 128)[:, 0], abs=0.05)


def test_an_earlier_deadline_goes_first(gated):
    queue, submit, gate, masks = gated
    submit([("bulk", "word " * 100)] * 20, 60)
    urgent = submit([("a", "b")], 30)
    until(lambda: queue.waiting == 21)
    gate.set()
    urgent.result()
    assert masks[1].shape == (1, 8)


def test_pairs_past_their_deadline_leave_the_queue(gated):
    queue, submit, _, _ = gated
    with pytest.raises(DeadlineError):
        submit(PAIRS, 0.01).result()
    assert queue.waiting == 0


def test_a_batch_that_fails_fails_only_its_own_requests(runner, monkeypatch):
    queue, encodings = BatchQueue(runner, 1000), runner.batcher.encode(PAIRS, 128)
    with monkeypatch.context() as patch:
        patch.setattr(runner, "infer", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            queue.score(encodings, time.monotonic() + 60)
    assert len(queue.score(encodings, time.monotonic() + 60)) == len(PAIRS)
