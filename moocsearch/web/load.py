"""What a search gives up under overload: first its reranking, and only then its answer."""

from search_core.errors import OverloadedError
from search_core.settings import Server
from search_core.web import waited

_REFUSAL_FACTOR = 10


def is_hurried(settings: Server) -> bool:
    seconds = waited()
    if seconds > _REFUSAL_FACTOR * settings.overload_seconds:
        raise OverloadedError("The server has more searches than it can answer. Try again in a moment.")
    return seconds > settings.overload_seconds
