"""`events export` and `events erase`."""

import sys
from typing import Annotated

import msgspec
from typer import Option, Typer

from moocsearch.commands.options import HomeOption
from moocsearch.commands.terminal import show
from moocsearch.plurals import counted
from search_core.errors import BadRequestError
from search_core.home import Home
from search_core.settings import load_settings

events = Typer(name="events", help="Export or erase what is stored of learners.", no_args_is_help=True)

ClientOption = Annotated[str | None, Option(metavar="ID", help="The client id that the learner's browser sends.")]


@events.command()
def export(client: ClientOption = None, home: HomeOption = None) -> None:
    """Print everybody's searches and events, or one client's, as JSON Lines."""
    from feedback_loop.events.log import EventLog

    located = Home.locate(home)
    located.state()  # a mistyped home must not pass for one that holds nothing
    for records in EventLog(located, load_settings(located)).of_client(client):
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(records))


@events.command()
def erase(
    client: ClientOption = None,
    everything: Annotated[bool, Option("--all", help="Everybody's.")] = False,
    home: HomeOption = None,
) -> None:
    """Delete one client's searches and events, or everybody's, and the learned queries that came from them."""
    from feedback_loop import erasure

    if everything == (client is not None):
        raise BadRequestError("Whose records should go? Give either --client ID or --all.")
    located = Home.locate(home)
    erased = erasure.erase(located, load_settings(located), client)
    show(f"Searches erased: {erased.searches:,}. Events erased: {erased.events:,}.")
    if erased.bundles:
        show(f"Learned queries were removed from {counted(erased.bundles, 'bundle')}.")
