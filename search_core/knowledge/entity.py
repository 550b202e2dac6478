"""The record that every knowledge source becomes."""

import re

import msgspec

_QUALIFIER = re.compile(r"(?<=\S) \([^()]*\)$")


class Entity(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    #: May end in a qualifier that tells senses apart: "Java (island)".
    label: str
    aliases: tuple[str, ...] = ()
    #: In words, such as "programming language". Empty is unknown.
    type: str = ""
    description: str = ""
    #: Ids of broader, narrower and otherwise related entities.
    related: tuple[str, ...] = ()
    #: What must be learned before it: ids, or the names of subjects that no knowledge file has.
    needs: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The label as a text would spell it."""
        return _QUALIFIER.sub("", self.label) if ")" in self.label else self.label
