"""Shadow mode's report, and the switch that it is there to decide."""

from functools import lru_cache
from typing import get_args

from flask import redirect, url_for
from werkzeug.wrappers import Response

from feedback_loop.shadow import Summary, summarise
from moocsearch.web.console.context import Console, form_field
from search_core.disk import Stamp, stamp_of
from search_core.errors import BadRequestError
from site_proxy.comparison import SHADOW_FILE, latest_comparisons
from site_proxy.mode import Mode, read_mode, write_mode

#: About the latest 20,000 searches, which take a fraction of a second to read.
_READ_BYTES = 16 << 20


def add_routes(console: Console) -> None:
    home = console.home
    file = home.path / SHADOW_FILE

    @lru_cache(1)
    def summary(_: Stamp | None) -> Summary:
        return summarise(latest_comparisons(file, _READ_BYTES))

    @console.routes.get("/shadow")
    def shadow() -> str:
        course_with = console.live.current().bundle.course_with
        return console.page("shadow", summary=summary(stamp_of(file)), mode=read_mode(home), course_with=course_with)

    @console.routes.post("/shadow/mode")
    def switch() -> Response:
        modes: dict[str, Mode] = {mode: mode for mode in get_args(Mode)}
        if (mode := modes.get(form_field("mode", "the proxy's mode"))) is None:
            raise BadRequestError(f"mode must be one of {', '.join(modes)}.")
        write_mode(home, mode)
        return redirect(url_for(".shadow"), 303)
