"""Files and folders to courses, with an account of every choice made and every row dropped."""

from indexer.sources.ingestion import read_sources
from indexer.sources.report import LoadedSources, Problem, SourceReport

__all__ = ["LoadedSources", "Problem", "SourceReport", "read_sources"]
