"""Holds a listening socket while the worker process that answers on it is replaced, so no connection is refused."""

import logging
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

log = logging.getLogger(__name__)

#: Tells a worker its listener, its line to the supervisor, and whether another worker is answering.
_WORKER_VARIABLE = "MOOCSEARCH_WORKER"
_TICK_SECONDS = 0.05
#: So that a worker that cannot start does not take a processor.
_RESTART_PAUSE_SECONDS = 1


@dataclass(frozen=True)
class Assignment:
    """A worker's side."""

    listener: socket.socket
    line: socket.socket
    #: If so it should get ready before it accepts a connection.
    is_relief: bool

    @classmethod
    def of_this_process(cls) -> "Assignment | None":
        if not (written := os.environ.pop(_WORKER_VARIABLE, "")):
            return None
        listener, line, is_relief = map(int, written.split(","))
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):  # a signal to the whole group must count once
            signal.signal(number, lambda *_: None)
        return cls(socket.socket(fileno=listener), socket.socket(fileno=line), bool(is_relief))

    def report_ready(self) -> None:
        with suppress(OSError):
            self.line.send(b"r")

    def obey(self, stop: Callable[[], None]) -> None:
        """`stop` is called for each of the supervisor's requests, and twice if the supervisor is killed."""

        def listen() -> None:
            with suppress(OSError):
                while self.line.recv(1):
                    stop()
            stop()
            stop()

        threading.Thread(target=listen, daemon=True).start()


class _Worker:
    def __init__(self, command: Sequence[str], listener: socket.socket, *, is_relief: bool) -> None:
        self._line, theirs = socket.socketpair()
        with theirs:
            shared = listener.fileno(), theirs.fileno()
            environment = os.environ | {_WORKER_VARIABLE: f"{shared[0]},{shared[1]},{is_relief:d}"}
            self.process = subprocess.Popen(command, env=environment, pass_fds=shared, process_group=0)
        self._is_ready = False

    def is_ready(self) -> bool:
        if not self._is_ready and select.select([self._line], [], [], 0)[0]:
            with suppress(OSError):
                self._is_ready = bool(self._line.recv(1))
        return self._is_ready

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def stop(self) -> None:
        with suppress(OSError):
            self._line.send(b"s")


class Supervisor:
    """SIGHUP starts `command` anew, and stops the old worker once the new one is ready. SIGTERM and Ctrl+C stop all."""

    def __init__(self, command: Sequence[str], listener: socket.socket) -> None:
        self._command = command
        self._listener = listener
        self._workers: list[_Worker] = []
        self._is_stopping = False
        self._wants_relief = False

    def run(self, ready: Callable[[], None]) -> int:
        """Gives the exit status. `ready` is called once, when the first worker is."""
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "_wants_relief", True))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop())
        serving = self._start(is_relief=False)
        if self._await_ready(serving):
            ready()
            self._keep_serving(serving)
        elif not self._is_stopping:
            return serving.process.returncode or 1
        self._listener.close()
        return max(abs(worker.process.wait()) for worker in self._workers)

    def _keep_serving(self, serving: _Worker) -> None:
        while not self._is_stopping:
            if self._wants_relief:
                self._wants_relief = False
                serving = self._relieved(serving)
            elif serving.has_ended():
                log.error("The worker ended with status %d, and is started again", serving.process.returncode)
                time.sleep(0 if serving.is_ready() else _RESTART_PAUSE_SECONDS)
                serving = self._start(is_relief=False)
            time.sleep(_TICK_SECONDS)

    def _relieved(self, serving: _Worker) -> _Worker:
        relief = self._start(is_relief=True)
        if self._await_ready(relief):
            serving.stop()
            log.info("A new worker has taken over")
            return relief
        if not self._is_stopping:
            log.error("The new worker did not start, so the old one goes on")
            self._workers.remove(relief)  # or its status would be taken for that of the stop
        return serving

    def _await_ready(self, worker: _Worker) -> bool:
        while not (worker.is_ready() or worker.has_ended() or self._is_stopping):
            time.sleep(_TICK_SECONDS)
        return worker.is_ready() and not self._is_stopping

    def _start(self, *, is_relief: bool) -> _Worker:
        worker = _Worker(self._command, self._listener, is_relief=is_relief)
        self._workers = [*(one for one in self._workers if not one.has_ended()), worker]
        if self._is_stopping:
            worker.stop()
        return worker

    def _stop(self) -> None:
        self._is_stopping = True
        for worker in self._workers:
            worker.stop()
