"""Each runs in a new process, under none of the settings that the test script exports."""

import os
import re
import subprocess
import sys

import pytest

LATE = """
import sys, numpy, threadpoolctl
import moocsearch
from indexer.progress import Progress

def threads():
    return [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if "numpy" in pool["filepath"]]

class Watching(Progress):
    def say(self, line):
        print(*threads())

threadpoolctl.threadpool_limits(2)
moocsearch.refresh(sys.argv[1], progress=Watching())
print(*threads())
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems' wheels have other thread libraries")


def python(*arguments, **variables):
    bare = {name: value for name, value in os.environ.items() if not re.match("G?OMP_|OPENBLAS_.*THREAD", name)}
    command = [sys.executable, "-c", *map(str, arguments)]
    return subprocess.run(command, env=bare | variables, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("entry", ["moocsearch", "moocsearch.cli"])
@pytest.mark.slow
def test_idle_threads_sleep(entry):
    watch = "sys.addaudithook(lambda event, of: event == 'import' and of[0] == 'numpy' and print(os.getenv(name)))"
    script = f"import os, sys; name = 'OPENBLAS_THREAD_TIMEOUT'; {watch}; import {entry}, simsimd, numpy"
    result = python(script, OMP_DISPLAY_ENV="verbose")
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", result.stderr)) == {"0"}
    assert set(result.stdout.split()) == {"4"}


def test_a_library_that_was_loaded_first_has_one_thread_while_we_train(copy_of_sample):
    assert python(LATE, copy_of_sample()).stdout.split() == ["1", "2"]
