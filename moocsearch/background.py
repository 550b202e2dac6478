"""A heavy command beside a running server or scheduler."""

import atexit
import os
import subprocess
import sys

from search_core.errors import BusyError, MoocsearchError
from search_core.home import Home


def run_in_background(home: Home, *command: str) -> None:
    """Its own process keeps torch and the run's memory out of ours, and yields the processor to searches."""
    arguments = [sys.executable, "-m", "moocsearch", *command, "--home", str(home.path)]
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    atexit.register(process.terminate)
    os.setpriority(os.PRIO_PROCESS, process.pid, 19)
    complaint = process.communicate()[1].strip().rpartition("\n")[2].removeprefix("error: ")
    atexit.unregister(process.terminate)
    if process.returncode:
        kind = BusyError if process.returncode == BusyError.exit_status else MoocsearchError
        raise kind(complaint or f"`{command[0]}` ended with status {process.returncode}. Check the free memory.")
