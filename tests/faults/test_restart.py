"""The proxy's worker is replaced under load."""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import urllib3


@pytest.fixture
def proxy(home, start, stand_in):
    with stand_in(lambda request: (200, {}, ("Content-Length", "2"))) as upstream:
        arguments = ("--upstream", upstream, "--site", "openedx", "--port", 0, "--home", home.path)
        yield start("proxy", *arguments, stderr=subprocess.PIPE)


def workers(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def await_line(process, words):
    assert any(words in line for line in process.stderr)


def test_no_request_fails_in_a_restart(proxy):
    (process, url), done = proxy, threading.Event()

    def ask(headers):
        pool, statuses = urllib3.PoolManager(retries=False, timeout=120), set()
        while not done.wait(0.005):
            statuses.add(pool.request("POST", f"{url}/a/_doc", body=b"{}", headers=headers).status)
        return statuses

    (old,) = workers(process)
    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(ask, headers) for headers in ({}, {}, {"Connection": "close"})]
        try:
            process.send_signal(signal.SIGHUP)
            await_line(process, "taken over")
            while old in workers(process) and ") Z " not in Path(f"/proc/{old}/stat").read_text():
                done.wait(0.1)
        finally:
            done.set()
    assert [caller.result() for caller in callers] == [{200}] * 3
    assert urllib3.request("GET", f"{url}/_moocsearch/healthz").json()["status"] == "ok"
    process.terminate()
    assert process.wait(120) == 0


def test_a_restart_that_failed_does_not_make_a_later_stop_fail(proxy, home):
    process, _ = proxy
    home.rules_file.write_text("hidden = ")
    process.send_signal(signal.SIGHUP)
    await_line(process, "the old one goes on")
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 0


def test_a_worker_that_cannot_start_replaces_none_and_one_that_dies_is_replaced(proxy, home):
    process, url = proxy
    (old,) = workers(process)
    home.rules_file.write_text("hidden = ")
    process.send_signal(signal.SIGHUP)
    await_line(process, "the old one goes on")
    assert workers(process) == [old]

    home.rules_file.unlink()
    os.kill(int(old), signal.SIGKILL)
    await_line(process, "started again")
    assert urllib3.request("GET", f"{url}/a", retries=False, timeout=120).status == 200
