"""The fast tier, `scripts/test -m fast`: every test that needs no model, server or browser.

A test joins it by asking for none of the fixtures below. One that gets such a thing in another way fails, until it
is marked `slow`.
"""

import sys
import threading
from pathlib import PurePath

import pytest

from search_core.inference.card import CARD_FILE

#: A fixture that uses one of these counts too.
SLOW_FIXTURES = {"sample_home", "index_rows", "serving", "stand_in", "new_node", "unavailable"}
#: Loading a model opens one of these: an exported model's card, or a hub model's configuration.
MODEL_FILES = {CARD_FILE, "config.json"}


class Guard:
    """An audit hook sees these acts whichever library or fixture is behind them."""

    is_on = False
    #: Left over from earlier tests, whose acts are not this test's.
    other_threads = frozenset()

    def __call__(self, event, arguments):
        if event == "open" and self.is_on and PurePath(str(arguments[0])).name in MODEL_FILES:
            self.refuse("loads a model")
        elif event == "socket.bind":
            self.refuse("starts a server")
        elif event == "subprocess.Popen" and arguments[0] == sys.executable:  # libraries run lscpu and the like
            self.refuse("starts Python again")

    def refuse(self, act):
        if self.is_on and threading.current_thread() not in self.other_threads:
            pytest.fail(f"This test is in the fast tier, but {act}. Mark it with @pytest.mark.slow.")


guard = Guard()
sys.addaudithook(guard)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.isdisjoint(item.fixturenames) and not item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.fast)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    guard.other_threads = set(threading.enumerate()) - {threading.current_thread()}
    guard.is_on = bool(item.get_closest_marker("fast"))
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown():
    guard.is_on = False
    return (yield)
