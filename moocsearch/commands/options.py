"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

HomeOption = Annotated[
    Path | None,
    Option(
        "--home",
        envvar="MOOCSEARCH_HOME",
        metavar="DIR",
        help="The folder of settings and bundles.",
        show_default="./moocsearch-home",
    ),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
PortOption = Annotated[
    int | None, Option(min=0, max=65535, show_default="from the settings", help="0 takes any free port.")
]
HostOption = Annotated[str | None, Option(show_default="127.0.0.1", help="The address to listen on.")]
SiteOption = Annotated[
    str | None,
    Option(metavar="PROFILE", help="openedx, course-discovery, richie, mit-learn, moodle, or a TOML file."),
]
UpstreamOption = Annotated[
    str | None,
    Option(metavar="URL", help="The site's engine, or its nodes joined by commas.", show_default="the one indexed"),
]
RerankOption = Annotated[
    str | None,
    Option(envvar="MOOCSEARCH_RERANK_URL", metavar="URL", help="A rerank server to use.", show_default="none"),
]
QuietOption = Annotated[bool, Option("--quiet", help="Print nothing unless it fails.")]
FiltersOption = Annotated[list[str] | None, Option("--filter", metavar="FIELD:VALUE", help="Repeats.")]
