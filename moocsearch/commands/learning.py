"""`refresh` and `schedule`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from moocsearch import library
from moocsearch.commands.options import HomeOption, JsonOption, QuietOption
from moocsearch.commands.terminal import show, show_json
from moocsearch.installation import require_complete_install
from moocsearch.plurals import counted
from search_core.home import Home
from search_core.settings import load_settings


def refresh(
    queries: Annotated[Path | None, Option(metavar="FILE", help="Judged queries, as for `evaluate`.")] = None,
    qrels: Annotated[Path | None, Option(metavar="FILE", help="Their grades.")] = None,
    forget: Annotated[bool, Option("--forget", help="Drop all that earlier refreshes learned, and stop.")] = False,
    experiment: Annotated[bool, Option("--experiment", help="Try a new ranking live before it serves.")] = False,
    quiet: QuietOption = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Learn from learners' events, and serve the result if it ranks better."""
    from moocsearch.commands.progress import TerminalProgress

    if forget:
        from indexer import revision

        located = Home.locate(home)
        version = revision.forget(located, load_settings(located))
        if as_json:
            show_json({"bundle": version})
        elif not quiet:
            show(f"Bundle {version} is live, with nothing learned from events.")
        return
    report = library.refresh(
        home,
        queries=queries,
        qrels=qrels,
        experiment=experiment,
        progress=None if quiet else TerminalProgress(aside=True),
    )
    if as_json:
        show_json(report)
    elif not quiet:
        show(
            f"Searches: {report.searches:,}. Events: {report.events:,}, of which {report.strays:,} fit no search. "
            f"Feedback from {counted(report.clients, 'client')}."
        )
        for trial in report.trials:
            show(f"  {trial.name:<18}{'won' if trial.won else 'did not win':<13}{trial.detail}")
        place = "in an experiment" if report.outcome == "candidate" else "live"
        change = f"Bundle {report.bundle} is {place}." if report.bundle else "Nothing has changed."
        show(f"{report.outcome.capitalize()}: {report.reason} {change}")


def schedule(
    now: Annotated[bool, Option("--now", help="Also run once at the start.")] = False, home: HomeOption = None
) -> None:
    """Stay running, and reindex and refresh every night."""
    require_complete_install()
    from moocsearch.logs import start_logging
    from moocsearch.scheduling import run_nightly

    located = Home.locate(home)
    start_logging()
    run_nightly(
        located, load_settings(located).schedule, now, lambda first: show(f"The next run is at {first:%F %R %Z}")
    )
