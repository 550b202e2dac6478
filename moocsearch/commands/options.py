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
PortOption = Annotated[int | None, Option(min=0, max=65535, show_default="8700", help="0 takes any free port.")]
HostOption = Annotated[str | None, Option(show_default="127.0.0.1", help="The address to listen on.")]
