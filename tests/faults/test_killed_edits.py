import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from random import Random

import pytest

import moocsearch
from search_core.course import Course
from search_core.edits.edit import Edit
from search_core.edits.log import EditLog
from search_core.errors import EditLogError
from search_core.home import Home


def write_for_ever(home, acknowledged):
    log = EditLog(home)
    while True:
        with log.writing():
            numbers = range(log.last_number + 1, log.last_number + 3)
            log.append([Edit(n, str(n), Course(str(n), "Title", "text " * 500)) for n in numbers])
            os.write(acknowledged, b"%d\n" % numbers[-1])
            if numbers[-1] % 50 == 0:
                log.rewrite(log.read())


def kill_rival_writers(home):
    """Returns the last number that was acknowledged."""
    chance, (reading, writing) = Random(21), os.pipe()
    with os.fdopen(reading) as acknowledgements:
        for _ in range(50):
            children = []
            for _ in range(2):
                if not (child := os.fork()):
                    try:
                        write_for_ever(home, writing)
                    finally:
                        os._exit(1)
                children.append(child)
            time.sleep(chance.uniform(0.005, 0.04))
            for child in children:
                os.kill(child, signal.SIGKILL)
                assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
        os.close(writing)
        return max(map(int, acknowledgements))


@pytest.mark.slow
def test_no_acknowledged_edit_is_lost_in_a_hundred_kills_of_rival_writers(tmp_path):
    home = Home(tmp_path)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # this process has grown too large to fork quickly
        last = fresh.submit(kill_rival_writers, home).result()
    stored = [edit.number for edit in EditLog(home).read()]
    assert stored == list(range(1, len(stored) + 1))
    assert len(stored) >= last
    assert len(stored) % 2 == 0


def test_an_edit_that_a_full_disk_refuses_is_not_acknowledged_and_harms_no_other(home, full_disk):
    search = moocsearch.Search(home.path, warm=False)
    search.put("wasps", {"title": "Wasps"})
    with full_disk(), pytest.raises(EditLogError, match="disk space"):
        search.delete("bees")
    search.put("ants", {"title": "Ants"})
    assert {hit.id for hit in search.search().hits} == {"bees", "clay", "wasps", "ants"}
