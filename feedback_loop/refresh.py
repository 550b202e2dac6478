"""One refresh: learn from the events, and promote what wins."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from concept_rl.concepts import Concepts
from feedback_loop.events.ballots import ballots_of
from feedback_loop.events.log import EventLog
from feedback_loop.events.visits import join
from feedback_loop.experiments import control
from feedback_loop.grades import with_grades
from feedback_loop.judgements import read_given
from feedback_loop.learning.judged import split_judged
from feedback_loop.learning.observations import sessions_of
from feedback_loop.reports import Report, Trial, write_report
from indexer.progress import Progress
from indexer.revision import revise
from search_core.bundle import Bundle
from search_core.events import EventRecord, SearchRecord
from search_core.experiment import Change, read_experiments
from search_core.home import Home
from search_core.inference.card import Kind
from search_core.inference.device import choose_device
from search_core.settings import Settings
from search_core.threads import without_spinning


@without_spinning()
def run_refresh(home: Home, settings: Settings, progress: Progress, *, experiment: bool = False) -> Report:
    """Ranking and concepts win or lose apart. Any failure leaves the served bundle and the events as they were.

    With `experiment`, a new ranking that wins is not served, but becomes the challenger of an experiment.
    """
    if experiment:
        control.check_none_is_live(read_experiments(home))
    started, least = time.monotonic(), settings.refresh
    queries, qrels = (home.path / Path(name).expanduser() if name else None for name in (least.queries, least.qrels))
    from_files = read_given(queries, qrels)
    with home.changing(), home.scratch() as scratch:
        log, bundle = EventLog(home, settings), Bundle.current(home)
        bundle.manifest.require("meaning")
        judgements = with_grades(from_files, home, bundle.columns.row_of)
        progress.say("Reading searches and events")
        log.expire()
        events = list(log.read(EventRecord))
        visits, strays = join(log.read(SearchRecord), events)
        sessions, ballots = sessions_of(visits), ballots_of(events, by_sender=True)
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

        version, is_tried = None, experiment and won.get("ranking", False)
        if any(won.values()):
            version = revise(home, settings, bundle, learned, models, progress, serve=not is_tried)
        if is_tried:
            control.start(home, Change(bundle=version))
        shortage = (
            f"Feedback counts for {len(useful):,} searches of the {least.min_searches:,} needed, with each client and "
            f"each sender once for each query. The game has {len(ballots):,} rounds of the {least.min_rounds:,} needed."
        )
        report = Report(
            time=datetime.now(UTC),
            outcome="candidate" if is_tried else "promoted" if version else "rejected" if won else "too little data",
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
