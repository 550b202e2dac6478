"""One refresh: learn from the events, and promote what wins."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from concept_rl.concepts import Concepts
from feedback_loop.events.ballots import ballots_of
from feedback_loop.events.log import EventLog
from feedback_loop.events.visits import join
from feedback_loop.experiments import control
from feedback_loop.judgements import Judgements, read_given, with_grades
from feedback_loop.learning.judged import split_judged
from feedback_loop.learning.observations import sessions_of
from feedback_loop.reports import Outcome, Report, Trial, write_report
from indexer.progress import Progress
from indexer.revision import revise
from search_core.bundle import Bundle
from search_core.events import EventRecord, SearchRecord
from search_core.experiment import Change, read_experiments
from search_core.home import Home
from search_core.inference.card import Kind
from search_core.inference.device import choose_device
from search_core.learned import Learned
from search_core.settings import Refresh, Settings
from search_core.threads import without_spinning

if TYPE_CHECKING:
    from feedback_loop.learning.candidate import Candidate


@dataclass
class _Winnings:
    """What the served bundle had learned, with each part that has won in its place."""

    learned: Learned
    models: Mapping[Kind, Path] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    #: For each part that had enough data.
    won: dict[str, bool] = field(default_factory=dict)

    @property
    def reason(self) -> str:
        return " ".join(f"The new {name} {'won' if own else 'did not win'}." for name, own in self.won.items())

    def add_ranking(self, winner: "Candidate | None", trials: list[Trial]) -> None:
        self.trials += trials
        self.won["ranking"] = winner is not None
        if winner:
            self.learned, self.models = replace(winner.learned, policy=self.learned.policy), winner.models

    def add_concepts(self, candidate: Learned, trials: list[Trial]) -> None:
        self.trials += trials
        self.won["concepts"] = trials[-1].won
        if trials[-1].won:
            self.learned = replace(self.learned, votes=candidate.votes, policy=candidate.policy)

    def outcome(self, *, experiment: bool) -> Outcome:
        if not self.won:
            return "too little data"
        if not any(self.won.values()):
            return "rejected"
        return "candidate" if experiment and self.won.get("ranking") else "promoted"


@without_spinning()
def run_refresh(home: Home, settings: Settings, progress: Progress, *, experiment: bool = False) -> Report:
    """Ranking and concepts win or lose apart. Any failure leaves the served bundle and the events as they were.

    With `experiment`, a new ranking that wins is not served, but becomes the challenger of an experiment.
    """
    if experiment:
        control.check_none_is_live(read_experiments(home))
    started, from_files = time.monotonic(), _judged_files(home, settings.refresh)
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

        winnings = _Winnings(bundle.learned)
        if len(useful) >= settings.refresh.min_searches or split_judged(judgements):
            progress.say("Loading the models")
            from feedback_loop.learning.contest import contest  # imports torch

            winnings.add_ranking(*contest(home, settings, sessions, judgements, scratch, progress))
        if len(ballots) >= settings.refresh.min_rounds and Concepts.exists(bundle.folder):
            progress.say("Counting the game's votes")
            from feedback_loop.learning.concepts import learn_concepts  # imports torch

            winnings.add_concepts(*learn_concepts(bundle, ballots, choose_device(settings.models.device), progress))

        version, outcome = None, winnings.outcome(experiment=experiment)
        if outcome in ("promoted", "candidate"):
            serve = outcome == "promoted"
            version = revise(home, settings, bundle, winnings.learned, winnings.models, progress, serve=serve)
        if outcome == "candidate":
            control.start(home, Change(bundle=version))
        report = Report(
            time=datetime.now(UTC),
            outcome=outcome,
            reason=winnings.reason or _shortage(len(useful), len(ballots), settings.refresh),
            incumbent=bundle.manifest.version,
            bundle=version,
            searches=len(visits),
            events=len(events),
            used=len(useful),
            clients=len({session.client for session in useful} | {ballot.player for ballot in ballots}),
            strays=strays,
            trials=tuple(winnings.trials),
            seconds=round(time.monotonic() - started, 1),
        )
        write_report(home, report)
    return report


def _judged_files(home: Home, settings: Refresh) -> Judgements | None:
    queries, qrels = (
        home.path / Path(name).expanduser() if name else None for name in (settings.queries, settings.qrels)
    )
    return read_given(queries, qrels)


def _shortage(searches: int, rounds: int, settings: Refresh) -> str:
    return (
        f"Feedback counts for {searches:,} searches of the {settings.min_searches:,} needed, with each client and "
        f"each sender once for each query. The game has {rounds:,} rounds of the {settings.min_rounds:,} needed."
    )
