"""The analysis of a whole catalogue, which a second process can do while the first makes the other tables."""

import os
import subprocess
import sys

import msgspec

from es_plugin.engine import Document
from indexer.documents import analyse
from indexer.word_forms import simplification
from search_core.analyzer import Analyzer
from search_core.course import Course


class AnalysisJob(msgspec.Struct, frozen=True):
    courses: list[Course]
    #: Their `stemming_languages`.
    languages: list[str]
    separate: tuple[str, ...]
    stemmer: str

    def run(self) -> list[Document]:
        analyzer = Analyzer(self.stemmer, simplification(self.courses, self.separate))
        return analyse(self.courses, self.languages, analyzer, self.separate)

    def run_elsewhere(self) -> list[Document]:
        """`multiprocessing` would fork a program that has threads, or else run the caller's script again."""
        command, same_code = [sys.executable, "-P", "-m", __name__], {"PYTHONPATH": os.pathsep.join(sys.path)}
        try:
            job = msgspec.json.encode(self)
            done = subprocess.run(command, input=job, capture_output=True, check=True, env=os.environ | same_code)
        except (OSError, subprocess.CalledProcessError):  # if the fault is the job's, it shows here too
            return self.run()
        return msgspec.json.decode(done.stdout, type=list[Document])


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(msgspec.json.decode(sys.stdin.buffer.read(), type=AnalysisJob).run()))
