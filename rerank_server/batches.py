"""The bounded queue that gathers the pairs of all requests into batches of similar length."""

import heapq
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from tokenizers import Encoding

from search_core.errors import DeadlineError, TooManyRequestsError
from search_core.inference.runner import Runner
from search_core.ragged import Scores

#: A pair joins a batch of longer ones if it fills this much of its row.
_MIN_FILL = 0.75
#: A smaller batch is not worth a stream of its own.
_MIN_TOKENS = 64


@dataclass
class _Job:
    scores: Scores
    left: int
    done: Future[Scores] = field(default_factory=Future)


class _Pair(NamedTuple):
    deadline: float
    turn: int
    job: _Job
    position: int
    encoding: Encoding


class BatchQueue:
    """The pair with the earliest deadline goes first, so a learner's search passes a bulk request.

    Nothing waits for a batch to fill: batches grow only while the model is busy. `observe` is told each one's size.
    """

    def __init__(self, runner: Runner, capacity: int, observe: Callable[[int], None] = lambda _: None) -> None:
        self.runner = runner
        #: Pairs that are not yet in a batch.
        self.waiting = 0
        self._capacity = capacity
        self._observe = observe
        self._by_length: dict[int, list[_Pair]] = {}
        self._turns = itertools.count()
        self._lock = threading.Lock()
        self._streams = runner.streams()
        self._working = 0

    def score(self, encodings: Sequence[Encoding], deadline: float) -> Scores:
        """`deadline` is a time of the monotonic clock. Pairs still waiting then never reach the model."""
        job = _Job(np.empty(len(encodings), np.float32), len(encodings))
        if not encodings:
            return job.scores
        with self._lock:
            self.check_room(len(encodings))
            for position, encoding in enumerate(encodings):
                pairs = self._by_length.setdefault(self.runner.batcher.rounded_length(encoding), [])
                heapq.heappush(pairs, _Pair(deadline, next(self._turns), job, position, encoding))
            self.waiting += len(encodings)
            # Workers live only while there is work, so a queue whose model was replaced ends by itself.
            for _ in range(min(self._streams - self._working, len(encodings))):
                self._working += 1
                threading.Thread(target=self._work).start()
        try:
            return job.done.result(deadline - time.monotonic())
        except TimeoutError:
            raise DeadlineError("The documents were not scored in time. Send fewer, or allow longer.") from None
        finally:
            if job.left:
                self._withdraw(job)

    def check_room(self, count: int) -> None:
        if self.waiting and self.waiting + count > self._capacity:
            raise TooManyRequestsError("Too many documents are waiting to be scored. Try again in a second.")

    def _withdraw(self, job: _Job) -> None:
        with self._lock:
            kept = {n: sorted(pair for pair in pairs if pair.job is not job) for n, pairs in self._by_length.items()}
            self._by_length = {length: pairs for length, pairs in kept.items() if pairs}
            self.waiting = sum(map(len, kept.values()))

    def _work(self) -> None:
        while taken := self._take():
            batch, length = taken
            try:
                scores = self.runner.infer(self.runner.batcher.feed([pair.encoding for pair in batch], length))
            except Exception as error:
                self._fail(batch, error)
            else:
                self._deliver(batch, scores[:, 0])

    def _take(self) -> tuple[list[_Pair], int] | None:
        with self._lock:
            waiting = self._by_length
            if not waiting:
                self._working -= 1
                return None
            length = min(waiting, key=lambda length: (waiting[length][0].deadline, -length))
            # Little work is shared among the streams.
            share = sum(length * len(pairs) for length, pairs in waiting.items()) / self._streams
            room = max(1, round(min(self.runner.batcher.batch_tokens, max(share, _MIN_TOKENS)) / length))
            batch: list[_Pair] = []
            for near in sorted((other for other in waiting if _MIN_FILL * length <= other <= length), reverse=True):
                batch += [heapq.heappop(waiting[near]) for _ in range(min(room - len(batch), len(waiting[near])))]
                if not waiting[near]:
                    del waiting[near]
            self.waiting -= len(batch)
        self._observe(len(batch))
        return batch, length

    def _deliver(self, batch: list[_Pair], scores: Scores) -> None:
        with self._lock:
            for pair, score in zip(batch, scores.tolist(), strict=True):
                pair.job.scores[pair.position] = score
                pair.job.left -= 1
                if not pair.job.left:
                    pair.job.done.set_result(pair.job.scores)

    def _fail(self, batch: list[_Pair], error: Exception) -> None:
        with self._lock:
            for pair in batch:
                if not pair.job.done.done():
                    pair.job.done.set_exception(error)
