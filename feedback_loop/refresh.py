"""One refresh: learn from the events, and promote the result only if it wins."""

import tempfile
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from feedback_loop.events.log import EventLog
from feedback_loop.events.visits import join
from feedback_loop.judgements import Judgements, read_judgements
from feedback_loop.learning.observations import Session, sessions_of
from feedback_loop.reports import Report, Trial, write_report
from indexer.progress import Progress
from indexer.revision import revise
from query_rewriter.live import LiveSearcher
from search_core.errors import SettingsError
from search_core.events import EventRecord, SearchRecord
from search_core.home import Home
from search_core.settings import Settings


def run_refresh(home: Home, settings: Settings, progress: Progress) -> Report:
    """Any failure leaves the served bundle and the events as they were."""
    started = time.monotonic()
    home.state()  # a home that was never indexed is not created by the lock
    judgements = _judgements(home, settings)
    with home.writing():
        log = EventLog(home, settings)
        log.expire()
        events = list(log.read(EventRecord))
        visits, strays = join(log.read(SearchRecord), events)
        sessions = sessions_of(visits)
        useful = [session for session in sessions if session.has_feedback]
        report = Report(
            time=datetime.now(UTC),
            outcome="too little data",
            reason=_shortage(useful, settings),
            incumbent=home.state().current,
            searches=len(visits),
            events=len(events),
            used=len(useful),
            clients=len({session.client for session in useful}),
            strays=strays,
            seconds=0,
        )
        if not report.reason:
            with tempfile.TemporaryDirectory() as scratch:
                report = _contest(home, settings, sessions, judgements, report, Path(scratch), progress)
        report = replace(report, seconds=round(time.monotonic() - started, 1))
        write_report(home, report)
    return report


def _judgements(home: Home, settings: Settings) -> Judgements | None:
    queries, qrels = settings.refresh.queries, settings.refresh.qrels
    if bool(queries) != bool(qrels):
        raise SettingsError("Judged queries need both their texts and their grades. Give --queries and --qrels.")
    if not queries:
        return None
    return read_judgements(home.path / Path(queries).expanduser(), home.path / Path(qrels).expanduser())


def _shortage(useful: Sequence[Session], settings: Settings) -> str:
    if len(useful) < settings.refresh.min_searches:
        return (
            f"Feedback counts for {len(useful):,} searches, and a refresh needs {settings.refresh.min_searches:,}. "
            "A client counts once for each query."
        )
    return ""


def _contest(
    home: Home,
    settings: Settings,
    sessions: Sequence[Session],
    judgements: Judgements | None,
    report: Report,
    scratch: Path,
    progress: Progress,
) -> Report:
    from feedback_loop.learning.candidate import Training  # these import torch
    from feedback_loop.learning.gate import gain, judged_trial, order_of

    # A rerank server has the incumbent's model only, and both sides must be run alike.
    incumbent = LiveSearcher(home, replace(settings, rerank=replace(settings.rerank, url=""))).current().pipeline
    incumbent.parts.embedder.query = cache(incumbent.parts.embedder.query)  # type: ignore[method-assign]
    if judgements:
        judgements.check_against(incumbent.bundle.columns.row_of)
    training = Training(sessions, settings, scratch, progress)
    candidate, clicks = training.train(incumbent)

    progress.say("Comparing the candidate with the served bundle")
    own, other = (order_of(one, training.texts) for one in (candidate.pipeline, incumbent))
    lead = gain(own, other, training.sessions(held_out=True), clicks.attention, "clients")
    gates = [Trial("held-out events", lead.is_win, str(lead))]
    if judgements:
        gates.append(judged_trial(candidate.pipeline, incumbent, judgements))
    report = replace(report, trials=(*training.trials, *gates))
    if lost := [gate.name for gate in gates if not gate.won]:
        return replace(report, outcome="rejected", reason=f"The candidate did not win on the {' or the '.join(lost)}.")
    version = revise(home, settings, incumbent.bundle, candidate.learned, candidate.model)
    return replace(
        report, outcome="promoted", reason="The candidate ranks better than the bundle that served.", bundle=version
    )
