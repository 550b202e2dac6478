"""Starting, reviewing, stopping and adopting an experiment. The command and the console both call these."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from feedback_loop.events.log import EventLog
from feedback_loop.experiments.judging import judge
from feedback_loop.rule_edits import edit_rules
from promotion.switching import roll_back
from search_core.errors import BadRequestError, BusyError, EngineError, NotFoundError, StoreError
from search_core.events import EventRecord, ExperimentSnapshot, SearchRecord
from search_core.experiment import Change, Experiment, Result, State, changing_experiments, live_among, read_experiments
from search_core.filters import find_field
from search_core.home import Home, new_version
from search_core.manifest import read_manifest
from search_core.rules import read_rules
from search_core.settings import Settings, load_settings, remembering

#: After so many searches with the same first results, the two do not differ, until a search shows that they do.
_MANY_SEARCHES = 1000


def change_of(home: Home, settings: Mapping[str, Any], rules_file: Path | None, bundle: str | None) -> Change:
    """Rules are kept as what the file adds and drops, so later edits to rules.toml hold on both sides."""
    if rules_file is None:
        return Change(dict(settings), bundle=bundle)
    rules_file.stat()  # a missing file would read as one with no rules
    served, other = read_rules(home.rules_file), read_rules(rules_file)
    if (served.public_columns, served.private_columns) != (other.public_columns, other.private_columns):
        raise BadRequestError(f"{rules_file} publishes other columns than rules.toml does. Copy those lines into it.")
    before, after = dict.fromkeys(served), dict.fromkeys(other)
    added, removed = [one for one in after if one not in before], [one for one in before if one not in after]
    return Change(dict(settings), tuple(added), tuple(removed), bundle)


def start(home: Home, change: Change) -> Experiment:
    incumbent = home.state().current
    _check(home, change)
    with changing_experiments(home) as experiments:
        check_none_is_live(experiments)
        experiments.append(Experiment(id=new_version(), change=change, incumbent=incumbent, started=datetime.now(UTC)))
        return experiments[-1]


def check_none_is_live(experiments: list[Experiment]) -> None:
    if live := live_among(experiments):
        raise BusyError(f"Experiment {live.id} is live. Stop it or adopt it first.")


def review(home: Home, log: EventLog) -> Experiment | None:
    """The latest experiment, with its result as of now. A final one is stored, and then only a winner stays live."""
    if not (experiments := read_experiments(home)):
        return None
    experiment = experiments[-1]
    if experiment.state == "live" and _is_superseded(experiment, home):
        reviewed = _ended(_concluded(experiment, log), "superseded")
    elif experiment.result:
        return experiment
    else:
        result = _judged(experiment, log)
        reviewed = replace(experiment, result=result)
        if result.verdict == "running" or not result.contested:
            return reviewed
        if result.verdict != "better":
            reviewed = _ended(reviewed, "stopped")
    with changing_experiments(home) as experiments:
        if experiments[-1] == experiment:
            experiments[-1] = reviewed
        return experiments[-1]


def stop(home: Home, log: EventLog, expected: str | None = None) -> Experiment:
    """Stopping one that has ended changes nothing."""
    with changing_experiments(home) as experiments:
        if (experiment := _latest(experiments, expected)).state == "live":
            experiments[-1] = _ended(_concluded(experiment, log), "stopped")
        return experiments[-1]


def adopt(home: Home, log: EventLog, expected: str | None = None, *, force: bool = False) -> Experiment:
    """Every server then serves the challenger. Each step can be repeated, so a second try finishes a broken one."""
    with changing_experiments(home) as experiments:
        if (experiment := _latest(experiments, expected)).state == "adopted":
            return experiment
        experiment, change = _concluded(experiment, log), experiment.change
        if not force and not (experiment.result and experiment.result.verdict == "better"):
            raise BusyError("The challenger has not won. Wait for the verdict, or adopt it anyway with --force.")
        settings = load_settings(home)
        with remembering(home, settings, change.of_settings(settings)):
            if change.bundle:
                roll_back(home, change.bundle, expected=experiment.incumbent)
            if change.has_rules:
                edit_rules(home, add=change.added, remove=change.removed)
        experiments[-1] = _ended(experiment, "adopted")
        return experiments[-1]


def _check(home: Home, change: Change) -> None:
    state, settings = home.state(), load_settings(home)
    if change == Change():
        raise BadRequestError("The challenger would be the served ranking. Give it other settings, rules or a bundle.")
    if not settings.events.enabled:
        raise BadRequestError("An experiment is judged by learners' events. Set enabled = true under [events].")
    if change.bundle:
        state.require(change.bundle)
    if any(rule.action == "hide" for rule in change.removed):
        raise BadRequestError(
            "An experiment never shows a hidden course. Keep the rules that hide, or edit rules.toml."
        )
    manifest = read_manifest(home.bundle_folder(change.bundle or state.current))
    manifest.require("meaning")
    _check_fields(change.of_settings(settings), settings, manifest.separate_fields)


def _check_fields(changed: Settings, served: Settings, separate: tuple[str, ...]) -> None:
    for name, _ in changed.search.fields.items() - served.search.fields.items():
        if not find_field(name, separate):
            raise BadRequestError(
                f"{name!r} has no weight of its own in this bundle. Name it under search.fields, and run "
                "`moocsearch index` first."
            )


def _latest(experiments: list[Experiment], expected: str | None) -> Experiment:
    if not experiments:
        raise NotFoundError("No experiment has run. Start one with `moocsearch experiment start`.")
    if expected not in (None, experiments[-1].id):
        raise BusyError(f"The latest experiment is now {experiments[-1].id}, so nothing was changed. Look at it first.")
    return experiments[-1]


def _concluded(experiment: Experiment, log: EventLog) -> Experiment:
    """One that ends early has shown no difference. It can be ended even while its events cannot be read."""
    result = experiment.result or Result("no difference")
    with suppress(StoreError, EngineError):
        result = experiment.result or _judged(experiment, log, is_over=True)
    return replace(experiment, result=result)


def _ended(experiment: Experiment, state: State) -> Experiment:
    return replace(experiment, state=state, ended=datetime.now(UTC))


def _judged(experiment: Experiment, log: EventLog, *, is_over: bool = False) -> Result:
    since = experiment.started
    result = judge(experiment.id, log.read(SearchRecord, since), list(log.read(EventRecord, since)))
    # A rule may be waiting for its query or its period.
    has_agreed = result.searches >= _MANY_SEARCHES and not result.contested and not experiment.change.has_rules
    if result.verdict == "running" and (is_over or has_agreed):
        result = replace(result, verdict="no difference")
    change = str(experiment.change)
    log.publish(ExperimentSnapshot(experiment.id, change, result.verdict, result.searches, result.wins, result.losses))
    return result


def _is_superseded(experiment: Experiment, home: Home) -> bool:
    """A challenger's bundle is then out of date, and to adopt it would undo what was promoted."""
    bundle = experiment.change.bundle
    return bool(bundle) and home.state().current not in (experiment.incumbent, bundle)
