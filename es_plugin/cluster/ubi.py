"""Searches and events in a cluster's `ubi_queries` and `ubi_events`, which other applications may share."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import msgspec

from es_plugin.cluster.bulk import apply_all
from es_plugin.cluster.connection import Connection
from es_plugin.cluster.scrolling import partial_error, scroll
from mappings import template
from search_core.errors import EngineError
from search_core.events import EPOCH, Record
from search_core.settings import Engine

_PAGE = 2000
#: The times that every type of date field can hold.
_END = datetime(2262, 1, 1, tzinfo=UTC)
#: The types of field that serve our filters, by the type that we would choose.
_FITTING = {"keyword": ("keyword", "text"), "date": ("date", "date_nanos")}


class ClusterStore:
    """Only documents whose `application` is this one are read, changed or deleted."""

    def __init__(self, settings: Engine, application: str) -> None:
        self._settings = settings
        self._application = application

    @cached_property
    def _connection(self) -> Connection:
        """Made at first use, since records must be taken while the cluster is down."""
        return Connection.with_own_client(self._settings.urls, self._settings)

    def add(self, kind: type[Record], records: Sequence[Record]) -> None:
        if records:
            self._prepare(kind)
            actions = (
                {"_op_type": "create", "_id": self._id(one.id), "_source": self._document(one)} for one in records
            )
            complaint = f"did not store every record in {kind.TABLE} ({{}}). Mend that, and they will be sent again."
            apply_all(self._connection, kind.TABLE, actions, complaint)

    def read(self, kind: type[Record], since: datetime, until: datetime) -> Iterator[Record]:
        # The cluster only narrows: it keeps milliseconds, and another's mapping may have split the name into words.
        span = {"gte": _milliseconds(since), "lte": _milliseconds(until), "format": "epoch_millis"}
        filters = [{"match_phrase": {"application": self._application}}, {"range": {kind.TIME: span}}]
        index, search = kind.TABLE, {"size": _PAGE, "query": {"bool": {"filter": filters}}}
        if not (refreshed := self._connection.call("indices.refresh", index=index, tolerate=(404,))):
            return
        if refreshed["_shards"]["failed"]:
            raise partial_error(self._connection, index)
        with closing(scroll(self._connection, index, search)) as hits:
            for hit in hits:
                if (document := hit["_source"]).get("application") == self._application:
                    record = msgspec.convert(document, kind)
                    if since <= record.time < until:
                        yield record

    def delete(self, kind: type[Record], ids: Iterable[str]) -> None:
        """From every index of that name, since a write to an alias reaches only the newest."""
        actions = [{"_op_type": "delete", "_id": self._id(one)} for one in ids]
        complaint = f"did not delete every record from {kind.TABLE} ({{}}). Mend that and try again."
        indices = actions and self._connection.call("indices.get_mapping", index=kind.TABLE, tolerate=(404,))
        for index in indices or ():
            apply_all(self._connection, index, actions, complaint)

    def _id(self, record_id: str) -> str:
        return hashlib.sha256(msgspec.json.encode((self._application, record_id))).hexdigest()[:32]

    def _document(self, record: Record) -> dict[str, Any]:
        """A sender's time is put in a form that no mapping refuses, since one refusal holds up all later records."""
        time = record.timestamp if EPOCH <= record.timestamp < _END else record.time
        return msgspec.to_builtins(record) | {
            "application": self._application,
            "timestamp": time.astimezone(UTC).isoformat(timespec="microseconds"),
        }

    def _prepare(self, kind: type[Record]) -> None:
        """Before every write, which would make a deleted index again with a guessed mapping."""
        index, definition = kind.TABLE, template(kind.TABLE)
        needed = {name: definition["mappings"]["properties"][name] for name in ("application", kind.TIME)}
        for found in self._existing(index, definition):
            fields = found["mappings"].get("properties", {})
            for name in needed.keys() & fields.keys():
                fitting = _FITTING[needed[name]["type"]]
                if fields[name].get("type") not in fitting or fields[name].get("index") is False:
                    raise EngineError(
                        f"{index} on {self._connection.name} cannot be searched by {name}, so records stay in the "
                        f"home. Make that field an indexed {fitting[0]}, as in mappings/{index}.json."
                    )
            missing = {name: field for name, field in needed.items() if name not in fields}
            if _is_part_of(found["mappings"], definition["mappings"]):  # an earlier release made it
                missing |= _lacking(definition["mappings"]["properties"], fields)
            if missing:
                self._connection.call("indices.put_mapping", index=index, body={"properties": missing})

    def _existing(self, index: str, definition: dict[str, Any]) -> Iterable[dict[str, Any]]:
        """Makes the index if it is missing, which another process may be doing at the same moment."""
        call = self._connection.call
        if not (found := call("indices.get_mapping", index=index, tolerate=(404,))):
            try:
                call("indices.create", index=index, body=definition)
                return ()
            except EngineError:
                if not (found := call("indices.get_mapping", index=index, tolerate=(404,))):
                    raise
        return found.values()


def _is_part_of(present: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """Whether a mapping is fixed, and has only fields that the other has, of the same types."""
    types = [
        {(name, field.get("type")) for name, field in one.get("properties", {}).items()} for one in (present, wanted)
    ]
    return str(present.get("dynamic")).lower() == "false" and types[0] <= types[1]


def _lacking(wanted: dict[str, Any], present: dict[str, Any]) -> dict[str, Any]:
    """The part of a mapping's properties that another lacks."""
    lacking = {name: field for name, field in wanted.items() if name not in present}
    for name in wanted.keys() & present.keys():
        inner = wanted[name].get("properties", {}), present[name].get("properties", {})
        if all(inner) and (within := _lacking(*inner)):
            lacking[name] = {"properties": within}
    return lacking


def _milliseconds(time: datetime) -> int:
    return (min(max(time, EPOCH), _END) - EPOCH) // timedelta(milliseconds=1)
