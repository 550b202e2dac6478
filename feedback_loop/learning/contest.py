"""A new ranking against the served one."""

import dataclasses
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from feedback_loop.judgements import Judgements
from feedback_loop.learning.candidate import Candidate, Training
from feedback_loop.learning.gate import gain, judged_trial, order_of
from feedback_loop.learning.observations import Session
from feedback_loop.reports import Trial
from indexer.progress import Progress
from search_core.home import Home
from search_core.inference.embedder import Embedder
from search_core.inference.runner import Runner
from search_core.settings import Settings
from search_core.vectors import Vector
from search_service.live import LiveSearcher


class _CachingEmbedder(Embedder):
    """Every trial ranks the same texts again."""

    def __init__(self, network: Runner) -> None:
        super().__init__(network)
        self._embed = cache(super().query)

    def query(self, text: str) -> Vector:
        return self._embed(text)


def contest(
    home: Home,
    settings: Settings,
    sessions: Sequence[Session],
    judgements: Judgements | None,
    scratch: Path,
    progress: Progress,
) -> tuple[Candidate | None, list[Trial]]:
    """Gives the candidate if it won."""
    # A rerank server has the incumbent's model only, and both sides must be run alike.
    served = LiveSearcher(home, replace(settings, rerank=replace(settings.rerank, url=""))).current().pipeline
    incumbent = dataclasses.replace(served, embedder=served.embedder and _CachingEmbedder(served.embedder.network))
    if judgements:
        judgements.check_against(incumbent.bundle.columns.row_of)
    training = Training(sessions, settings, scratch, progress)
    candidate, clicks = training.train(incumbent)

    tests = progress.over("Comparing the candidate with the served bundle", training.sessions("test"))
    own, other = (order_of(one, training.texts) for one in (candidate.pipeline, incumbent))
    lead = gain(own, other, tests, clicks.attention, "clients")
    gates = [Trial("held-out events", lead.is_win, str(lead))]
    if judgements:
        gates.append(judged_trial(candidate.pipeline, incumbent, judgements, progress))
    return candidate if all(gate.won for gate in gates) else None, training.trials + gates
