"""The data files in a folder of lessons that say more about them, such as where each video is."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from indexer.sources.cells import as_verbatim
from indexer.sources.documents import SUBTITLES
from indexer.sources.names import fold
from indexer.sources.report import Diagnostics, Problem
from indexer.sources.table import SourceTable

_LISTING = re.compile(r"lessons|lectures|videos")
_FILE_COLUMN = re.compile(r"(subtitles?|captions?|transcript)?(file|filename|path)")
_INFO = ".info.json"


class _VideoInfo(msgspec.Struct):
    webpage_url: str


def listed_columns(
    root: Path,
    documents: Sequence[Path],
    tables: Sequence[Path],
    read: Callable[[Path], SourceTable],
    diagnostics: Diagnostics,
) -> tuple[dict[str, dict[str, Any]], set[Path]]:
    """Further cells for documents, by their paths within the folder, and the data files that gave them."""
    cells: dict[Path, dict[str, Any]] = defaultdict(dict)
    known, available, used = set(documents), set(tables), set()
    for document in documents:
        if (info := _info_file(document, available)) and (url := _video_url(info)):
            cells[document]["url"] = url
            used.add(info)
    for file in tables:
        if _LISTING.fullmatch(file.stem.lower()) and (rows := _rows_by_file(read(file))):
            used.add(file)
            for name, row in rows.items():
                if (document := file.parent / name) in known:
                    cells[document] |= row
                else:
                    diagnostics.warnings.append(Problem(file.name, f"there is no document {name!r} in the folder"))
    return {document.relative_to(root).as_posix(): own for document, own in cells.items()}, used


def _info_file(document: Path, available: set[Path]) -> Path | None:
    """yt-dlp writes `NAME.info.json` beside `NAME.en.vtt`."""
    stems = (document.stem, document.stem.rpartition(".")[0]) if document.suffix.lower() in SUBTITLES else ()
    return next((file for stem in stems if (file := document.with_name(stem + _INFO)) in available), None)


def _video_url(info: Path) -> str:
    with suppress(OSError, ValueError, RecursionError):
        return msgspec.json.decode(info.read_bytes(), type=_VideoInfo).webpage_url
    return ""


def _rows_by_file(table: SourceTable) -> dict[str, dict[str, Any]]:
    key = next((name for name in table.columns if _FILE_COLUMN.fullmatch(fold(name))), None)
    if key is None:
        return {}
    others = {name: column for name, column in table.columns.items() if name != key}
    return {
        as_verbatim(file).replace("\\", "/"): {name: column[row] for name, column in others.items() if row in column}
        for row, file in table.columns[key].items()
    }
