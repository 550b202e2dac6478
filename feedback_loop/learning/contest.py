"""A new ranking against the served one."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from feedback_loop.judgements import Judgements
from feedback_loop.learning.candidate import Candidate, Training
from feedback_loop.learning.gate import gain, judged_gain, order_of
from feedback_loop.learning.observations import Session
from feedback_loop.learning.tuning import CachingEmbedder
from feedback_loop.reports import Trial
from indexer.progress import Progress
from search_core.home import Home
from search_core.settings import Settings
from search_service.live import LiveSearcher

_GUARDING_QUERIES = 20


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
    rerank = replace(settings.rerank, url="", in_process=bool(settings.rerank.url or settings.rerank.in_process))
    served = LiveSearcher(home, replace(settings, rerank=rerank)).current().pipeline
    incumbent = dataclasses.replace(served, embedder=served.embedder and CachingEmbedder(served.embedder.network))
    if judgements:
        judgements.check_against(incumbent.bundle.columns.row_of)
    training = Training(sessions, judgements, settings, scratch, progress)
    candidate, clicks = training.train(incumbent)

    tests = progress.over("Comparing the candidate with the served bundle", training.sessions("test"))
    own, other = (order_of(one, training.texts) for one in (candidate.pipeline, incumbent))
    on_events = gain(own, other, tests, clicks.attention, "clients")
    gates = [Trial("held-out events", on_events.is_win, str(on_events))]
    if training.judged and not on_events.is_win:
        on_judged = judged_gain(candidate.pipeline, incumbent, training.judged["test"], progress)
        detail = f"{on_judged}; {on_events}" if sessions else str(on_judged)
        gates = [Trial("held-out grades", on_judged.is_win and not on_events.is_clear_loss, detail)]
    if judgements:  # all of them, since false clients could spoil any one
        overall = judged_gain(candidate.pipeline, incumbent, judgements, progress)
        # A few results that were graded in passing must not veto every refresh by chance.
        is_meant_as_guard = settings.refresh.queries or len(judgements.queries) >= _GUARDING_QUERIES
        is_lost = overall.is_loss if is_meant_as_guard else overall.is_clear_loss
        gates.append(Trial("judged queries", not is_lost, str(overall)))
    return candidate if all(gate.won for gate in gates) else None, training.trials + gates
