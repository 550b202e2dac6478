"""The log of a command that stays running: plain text or JSON lines, in which no message can forge a record."""

import json
import logging
import os
import re
import sys
import threading
from datetime import UTC, datetime

from search_core.errors import SettingsError

FORMAT_VARIABLE = "MOOCSEARCH_LOG_FORMAT"
#: Controls, the separators that some readers take for line breaks, and the marks that reorder what is shown.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

log = logging.getLogger(__name__)


class _TextFormatter(logging.Formatter):
    """Only a record starts at the margin: a traceback, which may quote a user's text, is indented."""

    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{self.formatTime(record)} {record.levelname} {record.getMessage()}"]
        if record.exc_info:
            lines += (f"    {line}" for line in self.formatException(record.exc_info).split("\n"))
        return "\n".join(_UNSAFE.sub(lambda found: ascii(found[0])[1:-1], line) for line in lines)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return json.dumps(fields)


def chosen_formatter() -> logging.Formatter:
    match os.environ.get(FORMAT_VARIABLE, "").strip().lower():
        case "" | "text":
            return _TextFormatter()
        case "json":
            return _JsonFormatter()
        case unknown:
            raise SettingsError(f"{FORMAT_VARIABLE} is {unknown!r}. Set it to text or json.")


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(chosen_formatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.getLogger("apscheduler").setLevel(logging.WARNING)
    for client in ("opensearch", "opensearchpy", "elastic_transport"):  # they log each request, and we each failure
        logging.getLogger(client).setLevel(logging.ERROR)
    # Python would write these three straight to standard error, in its own format.
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: log.critical("The command failed", exc_info=error)
    threading.excepthook = lambda failure: log.error("A thread failed", exc_info=failure.exc_value)
