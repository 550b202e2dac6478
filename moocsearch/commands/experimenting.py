"""`experiment start`, `status`, `stop` and `adopt`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Option, Typer

from moocsearch.commands.options import HomeOption, JsonOption
from moocsearch.commands.terminal import show, show_json
from search_core.home import Home
from search_core.settings import load_settings

if TYPE_CHECKING:
    from feedback_loop.events.log import EventLog
    from search_core.experiment import Experiment

experiment = Typer(name="experiment", help="Compare a change with the served ranking, live.", no_args_is_help=True)


@experiment.command()
def start(
    settings: Annotated[
        list[str] | None, Option("--set", metavar="SETTING=VALUE", help="Such as ranking.meaning=0.5. Repeats.")
    ] = None,
    rules: Annotated[Path | None, Option(metavar="FILE", help="A changed copy of rules.toml.")] = None,
    bundle: Annotated[str | None, Option(metavar="NAME", help="One that `moocsearch status` lists.")] = None,
    home: HomeOption = None,
) -> None:
    """Interleave a challenger with the served ranking. Running servers take it up."""
    from feedback_loop.experiments import control
    from search_core.experiment import parse_settings

    located = Home.locate(home)
    started = control.start(located, control.change_of(located, parse_settings(settings or ()), rules, bundle))
    show(f"Experiment {started.id} is live: {started.change}")
    show("Follow it with `moocsearch experiment status`, or in the console.")


@experiment.command()
def status(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show how the latest experiment stands. Look as often as you like."""
    from feedback_loop.experiments import control

    latest = control.review(*_opened(home))
    if as_json:
        facts = msgspec.to_builtins(latest) or {"result": {"verdict": None}}
        show_json(facts.pop("result") | facts)
    elif latest:
        _show(latest)
    else:
        show("No experiment has run. Start one with `moocsearch experiment start --set SETTING=VALUE`.")


@experiment.command()
def stop(home: HomeOption = None) -> None:
    """End the experiment, and keep the served ranking."""
    from feedback_loop.experiments import control

    _show(control.stop(*_opened(home)))


@experiment.command()
def adopt(
    force: Annotated[bool, Option("--force", help="Even if it has not won.")] = False, home: HomeOption = None
) -> None:
    """End the experiment, and serve its challenger."""
    from feedback_loop.experiments import control

    _show(control.adopt(*_opened(home), force=force))


def _opened(home: Path | None) -> tuple[Home, "EventLog"]:
    from feedback_loop.events.log import EventLog

    located = Home.locate(home)
    located.state()  # a mistyped home must not pass for one with no experiment
    return located, EventLog(located, load_settings(located))


def _show(latest: "Experiment") -> None:
    show(f"Experiment {latest.id} is {latest.state}: {latest.change}")
    if result := latest.result:
        show(f"Searches: {result.searches:,}, of which {result.contested:,} differed and {result.counted:,} counted.")
        show(f"Learners favoured the challenger in {result.wins:,}, and the served ranking in {result.losses:,}.")
        show(f"Verdict: {result.verdict} (p = {result.p:.2g}). {latest.meaning}")
