"""The entities that every catalogue starts with."""

from importlib.resources import files

from search_core.knowledge.base import BUILT_IN
from search_core.knowledge.entity import Entity


def builtin_entities() -> list[Entity]:
    entities, kind = [], ""
    for line in files(__package__).joinpath("builtin.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif not line.startswith("#"):
            label, aliases, description = (part.strip() for part in line.split("|"))
            entities.append(
                Entity(BUILT_IN + label, label, tuple(filter(None, aliases.split("; "))), kind, description)
            )
    return entities
