"""The parts of a bundle that only paths and concepts read."""

from dataclasses import dataclass
from pathlib import Path

from concept_rl import concepts
from concept_rl.concepts import Concepts
from learning_paths import syllabus
from learning_paths.syllabus import Syllabus


@dataclass(frozen=True)
class Guides:
    """Each is None for a bundle that was built without it. Once open, they outlive the bundle's folder."""

    syllabus: Syllabus | None
    concepts: Concepts | None

    @classmethod
    def open(cls, folder: Path) -> "Guides":
        return cls(
            Syllabus(folder) if (folder / syllabus.FOLDER).exists() else None,
            Concepts(folder) if (folder / concepts.FOLDER).exists() else None,
        )
