"""Files and folders to courses, with an account of every choice made and every row dropped."""

from indexer.sources.reading import read_sources
from indexer.sources.report import Problem, Reading, SourceReport

__all__ = ["Problem", "Reading", "SourceReport", "read_sources"]
