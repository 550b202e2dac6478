import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

FORGERY = "tax\n2030-01-01 00:00:00,000 INFO forged\r\x1b[2J\x85\u2028\u202e end"
PROGRAM = """
import logging, sys, threading, warnings
from moocsearch.logs import start_logging

def fail():
    raise ValueError(sys.argv[1])

start_logging()
logging.getLogger("some.module").info("Searched for %s", sys.argv[1])
warnings.warn(sys.argv[1])
(thread := threading.Thread(target=fail)).start()
thread.join()
fail()
"""
pytestmark = pytest.mark.slow


def run(log_format, *arguments):
    environment = os.environ | {"MOOCSEARCH_LOG_FORMAT": log_format}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


def test_all_that_reaches_standard_error_is_json_lines():
    records = list(map(json.loads, run("json", "-c", PROGRAM, FORGERY).stderr.splitlines()))
    assert [record["level"] for record in records] == ["INFO", "WARNING", "ERROR", "CRITICAL"]
    assert datetime.fromisoformat(records[0].pop("time")).tzinfo == UTC
    assert records[0] == {"level": "INFO", "logger": "some.module", "message": f"Searched for {FORGERY}"}
    assert all(record["exception"].endswith(f"ValueError: {FORGERY}") for record in records[2:])


def test_text_cannot_forge_a_plain_line():
    lines = run("", "-c", PROGRAM, FORGERY).stderr.splitlines()
    assert [line.split()[2] for line in lines if not line.startswith(" ")] == ["INFO", "WARNING", "ERROR", "CRITICAL"]
    assert lines[0].endswith(r"tax\n2030-01-01 00:00:00,000 INFO forged\r\x1b[2J\x85\u2028\u202e end")
    assert all(map(str.isprintable, lines))


def test_an_unknown_format_is_one_line_with_the_remedy(tmp_path):
    ended = run("xml", "-m", "moocsearch", "schedule", "--home", tmp_path)
    assert (ended.returncode, ended.stderr) == (1, "error: MOOCSEARCH_LOG_FORMAT is 'xml'. Set it to text or json.\n")
