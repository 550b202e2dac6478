"""The `moocsearch` command."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from moocsearch.commands.dashboards import dashboards
from moocsearch.commands.doctor import doctor
from moocsearch.commands.editing import edits
from moocsearch.commands.evaluating import evaluate
from moocsearch.commands.events import events
from moocsearch.commands.experimenting import experiment
from moocsearch.commands.exploring import concepts, path
from moocsearch.commands.indexing import index, rollback, status
from moocsearch.commands.keys import key
from moocsearch.commands.learning import refresh, schedule
from moocsearch.commands.proxying import profile, proxy, switch
from moocsearch.commands.replaying import replay
from moocsearch.commands.searching import search
from moocsearch.commands.serving import demo, rerank_server, serve
from moocsearch.commands.terminal import complain, show
from moocsearch.installation import ServingOnlyError, is_serving_only
from search_core.disk import NO_ROOM
from search_core.errors import MoocsearchError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(demo, index, search, serve, key, status, doctor, rollback, evaluate),
    *(proxy, switch, replay, profile, rerank_server),
    *(refresh, schedule, dashboards, path, concepts),
):
    app.command()(command)
app.add_typer(edits)
app.add_typer(events)
app.add_typer(experiment)


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"moocsearch {version('moocsearch')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Search for course catalogues."""


def main() -> None:
    try:
        app(prog_name="moocsearch")
    except MoocsearchError as error:
        complain(f"error: {error}")
        sys.exit(error.exit_status)
    except ModuleNotFoundError:
        if not is_serving_only():
            raise
        complain(f"error: {ServingOnlyError()}")
        sys.exit(ServingOnlyError.exit_status)
    except OSError as error:
        if error.errno in NO_ROOM:
            complain(f"error: {error}. Free some disk space there, and run the command again.")
        else:
            complain(f"error: {error}. Check the path, its permissions and the free disk space.")
        sys.exit(1)
