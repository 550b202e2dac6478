"""Tells a complete install from one for serving alone, which scripts/setup-serving makes."""

from importlib.util import find_spec

from search_core.errors import MoocsearchError


class ServingOnlyError(MoocsearchError):
    code = "serving_only"

    def __init__(self) -> None:
        super().__init__(
            "This needs the complete install, and this one is for serving alone. "
            "Run it on the machine that indexes the home, or complete this install with `pip install .` in the source."
        )


def is_serving_only() -> bool:
    """It goes by BERTopic, since torch may be there for another program."""
    return find_spec("bertopic") is None


def require_complete_install() -> None:
    """For a job that would otherwise fail only after it has changed something, or hours later."""
    if is_serving_only():
        raise ServingOnlyError
