import socket
import subprocess
import sys

import pytest

from search_core.inference.card import read_card


@pytest.mark.parametrize(
    ("act", "complaint"),
    [
        (read_card, "loads a model"),
        (lambda _: subprocess.run([sys.executable, "-V"]), "starts Python again"),
    ],
)
def test_a_fast_test_fails_if_it_does_something_slow(tmp_path, act, complaint):
    with pytest.raises(pytest.fail.Exception, match=complaint):
        act(tmp_path)


def test_a_fast_test_fails_if_it_starts_a_server():
    with socket.socket() as listener, pytest.raises(pytest.fail.Exception, match="starts a server"):
        listener.bind(("127.0.0.1", 0))
