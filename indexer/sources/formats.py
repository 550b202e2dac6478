"""A path to tables, by the kind of file."""

from collections.abc import Collection, Iterable
from pathlib import Path

from indexer.sources.decoding import read_text
from indexer.sources.delimited import delimited_records
from indexer.sources.documents import READERS, document_records
from indexer.sources.json_records import json_records
from indexer.sources.listings import listed_columns
from indexer.sources.names import field_of
from indexer.sources.report import Diagnostics
from indexer.sources.sanity_checks import holds_a_table
from indexer.sources.table import Record, SourceTable, tabulate
from indexer.sources.workbook import workbook_records
from search_core.errors import SourceError

_DELIMITED = (".csv", ".tsv")
_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TABLES = _DELIMITED + _JSON + _WORKBOOKS
_KINDS = ", ".join((*_TABLES, *READERS))


def read_tables(path: Path, wanted: Collection[str], encoding: str, sheet: str) -> list[SourceTable]:
    try:
        if not path.is_dir():
            return [_read_file(path, wanted, encoding, sheet)]
        files = sorted(file for file in path.rglob("*") if file.is_file() and not _is_hidden(file, path))
        documents = [file for file in files if file.suffix.lower() in READERS]
        tables = [file for file in files if file.suffix.lower() in _TABLES]
        if tables and all(file.stem.lower() in ("readme", "license") for file in documents):
            return [_read_file(file, wanted, encoding, sheet) for file in tables]
    except OSError as error:
        cause = error.strerror or error
        raise SourceError(f"{path} cannot be read ({cause}). Check the path and its permissions.") from error
    if not documents:
        raise SourceError(f"{path} holds nothing to index. Give a folder with files of these kinds: {_KINDS}.")
    diagnostics = Diagnostics()
    listed, used = listed_columns(
        path, documents, tables, lambda file: _read_file(file, wanted, encoding, sheet), diagnostics
    )
    if tables := [file for file in tables if file not in used]:
        # Beside lessons, a table is more often an exercise's data than a catalogue.
        diagnostics.notes.append(
            f"{len(tables)} data file(s), such as {tables[0].name}, were left out; name one as a source to read it."
        )
    return [tabulate(path, document_records(path, documents, listed, encoding, wanted, diagnostics), diagnostics)]


def _is_hidden(file: Path, folder: Path) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(folder).parts)


def _read_file(path: Path, wanted: Collection[str], encoding: str, sheet: str) -> SourceTable:
    path.stat()  # A mistyped path is reported as missing, whatever its extension.
    suffix, diagnostics = path.suffix.lower(), Diagnostics()
    records: Iterable[Record]
    if suffix in _WORKBOOKS:
        records = workbook_records(path, sheet, wanted, diagnostics)
    elif suffix in _JSON:
        records = json_records(path, read_text(path, encoding), wanted, diagnostics)
    elif suffix in _DELIMITED or (suffix == ".txt" and _has_tabbed_header(read_text(path, encoding))):
        records = delimited_records(read_text(path, encoding), wanted, diagnostics)
    elif suffix in READERS:
        records = list(document_records(path.parent, [path], {}, encoding, wanted, diagnostics))
        if records and holds_a_table(read_text(path, encoding), suffix):
            diagnostics.notes.append(
                "It seems to hold a table, but was read as one document. Save it as .csv to make each row a course."
            )
    else:
        raise SourceError(f"{path} is not a known kind of source. Give a folder or one of: {_KINDS}.")
    return tabulate(path, records, diagnostics)


def _has_tabbed_header(text: str) -> bool:
    """Excel saves tab-separated sheets as .txt."""
    return sum(bool(field_of(cell)) for cell in text.partition("\n")[0].split("\t")) > 1
