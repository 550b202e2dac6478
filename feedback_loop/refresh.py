"""One refresh: learn from the events, and promote what wins."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from concept_rl.concepts import Concepts
from feedback_loop.events.ballots import ballots_of
from feedback_loop.events.log import EventLog
from feedback_loop.events.visits import join
from feedback_loop.judgements import Judgements, read_judgements
from feedback_loop.learning.judged import split_judged
from feedback_loop.learning.observations import sessions_of
from feedback_loop.reports import Report, Trial, write_report
from indexer.progress import Progress
from indexer.revision import revise
from search_core.bundle import Bundle
from search_core.errors import SettingsError
from search_core.events import EventRecord, SearchRecord
from search_core.home import Home
from search_core.inference.card import Kind
from search_core.inference.device import choose_device
from search_core.settings import Settings
from search_core.threads import without_spinning


@without_spinning()
def run_refresh(home: Home, settings: Settings, progress: Progress) -> Report:
    """Ranking and concepts win or lose apart. Any failure leaves the served bundle and the events as they were."""
    started, least = time.monotonic(), settings.refresh
    judgements = _judgements(home, settings)
    with home.changing(), home.scratch() as scratch:
        log, bundle = EventLog(home, settings), Bundle.current(home)
        bundle.manifest.require("meaning")
        progress.say("Reading searches and events")
        log.expire()
        events = list(log.read(EventRecord))
        visits, strays = join(log.read(SearchRecord), events)
        sessions, ballots = sessions_of(visits), ballots_of(events)
        useful = [session for session in sessions if session.has_feedback]

        learned, models, trials, won = bundle.learned, dict[Kind, Path](), list[Trial](), dict[str, bool]()
        if len(useful) >= least.min_searches or split_judged(judgements):
            progress.say("Loading the models")
            from feedback_loop.learning.contest import contest  # imports torch

            winner, trials = contest(home, settings, sessions, judgements, scratch, progress)
            won["ranking"] = winner is not None
            if winner:
                learned, models = replace(winner.learned, policy=learned.policy), dict(winner.models)
        if len(ballots) >= least.min_rounds and Concepts.exists(bundle.folder):
            progress.say("Counting the game's votes")
            from feedback_loop.learning.concepts import learn_concepts  # imports torch

            candidate, more = learn_concepts(bundle, ballots, choose_device(settings.models.device), progress)
            trials, won["concepts"] = trials + more, more[-1].won
            if won["concepts"]:
                learned = replace(learned, votes=candidate.votes, policy=candidate.policy)

        version = revise(home, settings, bundle, learned, models, progress) if any(won.values()) else None
        shortage = (
            f"Feedback counts for {len(useful):,} searches of the {least.min_searches:,} needed, with each client once "
            f"for each query. The game has {len(ballots):,} rounds of the {least.min_rounds:,} needed."
        )
        report = Report(
            time=datetime.now(UTC),
            outcome="promoted" if version else "rejected" if won else "too little data",
            reason=" ".join(f"The new {name} {'won' if own else 'did not win'}." for name, own in won.items())
            or shortage,
            incumbent=bundle.manifest.version,
            bundle=version,
            searches=len(visits),
            events=len(events),
            used=len(useful),
            clients=len({session.client for session in useful} | {ballot.player for ballot in ballots}),
            strays=strays,
            trials=tuple(trials),
            seconds=round(time.monotonic() - started, 1),
        )
        write_report(home, report)
    return report


def _judgements(home: Home, settings: Settings) -> Judgements | None:
    queries, qrels = settings.refresh.queries, settings.refresh.qrels
    if bool(queries) != bool(qrels):
        raise SettingsError("Judged queries need both their texts and their grades. Give --queries and --qrels.")
    if not queries:
        return None
    return read_judgements(home.path / Path(queries).expanduser(), home.path / Path(qrels).expanduser())
