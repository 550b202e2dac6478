"""`dashboards`."""

from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from moocsearch.commands.options import HomeOption
from moocsearch.commands.terminal import show
from search_core.home import Home
from search_core.settings import load_settings


def dashboards(
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Kibana or OpenSearch Dashboards. It gets the engine's login.")
    ] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write the saved objects, to import by hand.")] = None,
    ca_file: Annotated[
        str | None, Option(metavar="FILE", help="The authority of the URL's certificate.", show_default="the engine's")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Import a dashboard of searches and events into Kibana or OpenSearch Dashboards."""
    from es_plugin.cluster.dashboards import import_saved_objects
    from mappings import SAVED_OBJECTS

    located = Home.locate(home)
    engine = load_settings(located).engine
    if output:
        output.write_bytes(SAVED_OBJECTS.read_bytes())
    if url is None:
        show(f"The saved objects are in {output or SAVED_OBJECTS}")
        show("Import them with `moocsearch dashboards --url URL`, or in the browser under Management > Saved objects.")
    else:
        address = import_saved_objects(url, engine if ca_file is None else replace(engine, ca_file=ca_file))
        show(f"Imported the dashboard: {address}")
    if not engine.urls:
        show(
            f"{located.path} is on the embedded engine, so it has no ubi_queries or ubi_events for the dashboard to "
            "show. Use the console of `moocsearch serve`, or move to a cluster with `moocsearch index --engine URL`."
        )
