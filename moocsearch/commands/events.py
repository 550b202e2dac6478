"""`events export` and `events erase`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Option, Typer

from moocsearch.commands.options import HomeOption
from moocsearch.commands.terminal import show
from search_core.errors import BadRequestError
from search_core.home import Home
from search_core.settings import load_settings

if TYPE_CHECKING:
    from feedback_loop.events.log import EventLog

events = Typer(name="events", help="Export or erase what is stored of learners.", no_args_is_help=True)

ClientOption = Annotated[str | None, Option(metavar="ID", help="The client id that the learner's browser sends.")]


@events.command()
def export(client: ClientOption = None, home: HomeOption = None) -> None:
    """Print everybody's searches and events, or one client's, as JSON Lines."""
    for records in _log(home).of_client(client):
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(records))


@events.command()
def erase(
    client: ClientOption = None,
    everything: Annotated[bool, Option("--all", help="Everybody's.")] = False,
    home: HomeOption = None,
) -> None:
    """Delete one client's searches and events, or everybody's."""
    if everything == (client is not None):
        raise BadRequestError("Whose records should go? Give either --client ID or --all.")
    searches, erased = _log(home).erase(client)
    show(f"Searches erased: {searches:,}. Events erased: {erased:,}.")


def _log(home: Path | None) -> "EventLog":
    from feedback_loop.events.log import EventLog

    located = Home.locate(home)
    located.state()  # a mistyped home must not pass for one that holds nothing
    return EventLog(located, load_settings(located))
