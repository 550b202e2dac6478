"""`edits`."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec
from typer import Argument, Context, Option, Typer

from moocsearch.commands.options import HomeOption, JsonOption
from moocsearch.commands.terminal import show, show_json
from moocsearch.installation import require_complete_install
from search_core.errors import BadRequestError
from search_core.home import Home

edits = Typer(name="edits", rich_markup_mode=None)


class _Listed(msgspec.Struct):
    id: str
    time: datetime
    action: str
    state: str
    overrules: list[str]


@edits.callback(invoke_without_command=True)
def list_edits(context: Context, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """List the edits that wait for an index run, or that the source does not have yet."""
    from search_core.edits.log import EditLog
    from search_core.manifest import read_manifest

    if context.invoked_subcommand:
        return
    located = Home.locate(home)
    taken_in = read_manifest(located.bundle_folder(located.state().current)).last_edit
    rows = [
        _Listed(
            edit.id,
            datetime.fromtimestamp(edit.number // 10**6, UTC),
            "put" if edit.course else "delete",
            "indexed" if edit.number <= taken_in else "waiting",
            ["the whole course"] if edit.overruled is None else sorted(edit.overruled),
        )
        for edit in EditLog(located).read()
        if edit.holds or edit.number > taken_in
    ]
    if as_json:
        show_json(rows)
        return
    for row in rows:
        overrules = f"  overrules {', '.join(row.overrules)}" if row.overrules else ""
        show(f"{row.time:%Y-%m-%d %H:%M:%S}  {row.action:<6}  {row.state}  {row.id}{overrules}")
    if not rows:
        show("There are no edits.")


@edits.command()
def forget(
    ids: Annotated[list[str] | None, Argument(metavar="ID...", show_default=False)] = None,
    every: Annotated[bool, Option("--all", help="Forget every edit.")] = False,
    home: HomeOption = None,
) -> None:
    """Let the source have its way with these courses at the next index run."""
    require_complete_install()
    from indexer.edits.writer import Writer

    if not ids and not every:
        raise BadRequestError("No course is named. Give the ids that `moocsearch edits` lists, or --all.")
    count = Writer(Home.locate(home)).forget(None if every else ids)
    show(f"Edits forgotten: {count:,}. Run `moocsearch index` to serve those courses as the source has them.")


@edits.command(hidden=True)
def follow(home: HomeOption = None) -> None:
    """Take up the changes in a site's index. The proxy runs it."""
    from indexer.edits.site_changes import follow_site
    from moocsearch.library import index

    if not follow_site(Home.locate(home)):
        index(home=home)
