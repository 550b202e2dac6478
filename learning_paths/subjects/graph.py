"""The built-in subjects, joined with those that the operator's knowledge files give prerequisites.

In a text file, `# Area` starts an area and `[Topic]` a topic. Any other line is a subject:

    label | aliases | translations | description | needs | further | the subject that it is a kind of, if any

Lists are parted by `; `, and the LANGUAGES after English by ` / `. A `*` marks a school subject.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.resources import files

from learning_paths.closure import reachable
from search_core.analysis import name_key
from search_core.knowledge.entity import Entity

LANGUAGES = ("English", "French", "Spanish", "Russian", "German", "Portuguese")
#: In each of the LANGUAGES.
Label = tuple[str, ...]


@dataclass(frozen=True)
class Subject:
    label: str
    aliases: tuple[str, ...] = ()
    #: By language, the usual one first.
    translations: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    description: str = ""
    #: Labels. Any one of each meets it.
    needs: tuple[tuple[str, ...], ...] = ()
    #: What is worth learning next, the best first.
    further: tuple[str, ...] = ()
    #: Most adults have been taught it.
    is_school: bool = False
    #: A supplied subject has neither.
    topic: Label = ()
    area: Label = ()
    #: To learn this one is to learn that one too.
    kind_of: str = ""

    def label_in(self, language: str) -> str:
        return self.translations.get(language, (self.label,))[0]


class SubjectGraph:
    """Subjects go by their place in the list."""

    def __init__(self, subjects: Sequence[Subject]) -> None:
        self.subjects = subjects
        self.numbers = {name_key(one.label): number for number, one in enumerate(subjects)}
        self.needs = [[self._numbered(need) for need in one.needs] for one in subjects]
        self.further = [self._numbered(one.further) for one in subjects]
        self.kinds = [self._numbered([one.kind_of]) for one in subjects]

    def joined(self, supplied: Sequence[Entity]) -> "SubjectGraph":
        """An entity that has or is a prerequisite becomes a subject. Its needs replace those of its namesake."""
        by_id, needed = {one.id: one for one in supplied}, {need for one in supplied for need in one.needs}
        if not needed:
            return self
        subjects = {key: self.subjects[number] for key, number in self.numbers.items()}
        known = {name_key(alias): one.label for one in self.subjects for alias in one.aliases}
        known |= {key: self.subjects[number].label for key, number in self.labelled.items()}

        def label(name: str) -> str:
            return known.get(name_key(name), name)

        for entity in supplied:
            if (entity.needs or entity.id in needed) and any(map(str.isalpha, entity.name)):
                new = Subject(entity.name, description=entity.description)
                old = subjects.get(key := name_key(label(entity.name)), new)
                needs = tuple((label(by_id[need].name if need in by_id else need),) for need in entity.needs)
                subjects[key] = replace(old, aliases=old.aliases + entity.aliases, needs=needs or old.needs)
        return SubjectGraph(list(subjects.values()))

    @cached_property
    def labelled(self) -> dict[str, int]:
        """Each subject by the `name_key` of its label and of its translations."""
        translated = (
            (name, n) for n, one in enumerate(self.subjects) for own in one.translations.values() for name in own
        )
        return {name_key(name): number for name, number in translated} | self.numbers

    @cached_property
    def foundations(self) -> list[set[int]]:
        """For each subject, all that may come before it."""
        direct = [[option for need in needs for option in need] for needs in self.needs]
        return [reachable(own, direct.__getitem__) - {number} for number, own in enumerate(direct)]

    def _numbered(self, labels: Sequence[str]) -> tuple[int, ...]:
        return tuple(self.numbers[key] for key in map(name_key, labels) if key in self.numbers)


@cache
def builtin_graph() -> SubjectGraph:
    texts = sorted((file for file in files(__package__).iterdir() if file.name.endswith(".txt")), key=str)
    return SubjectGraph([subject for file in texts for subject in _read(file.read_text("utf-8"))])


def _read(text: str) -> Iterator[Subject]:
    area: Label = ()
    topic: Label = ()
    for line in filter(None, text.splitlines()):
        if line.startswith("# "):
            area = tuple(line[2:].split(" / "))
        elif line.startswith("["):
            topic = tuple(line[1:-1].split(" / "))
        else:
            label, aliases, translations, description, needs, further, *kind = (
                part.strip() for part in line.split("|")
            )
            names = zip(LANGUAGES[1:], translations.split(" / "), strict=True)
            yield Subject(
                label.removeprefix("*"),
                _items(aliases),
                {language: _items(own) for language, own in names if own != "-"},
                description,
                tuple(tuple(need.split(" or ")) for need in _items(needs)),
                _items(further),
                label.startswith("*"),
                topic,
                area,
                *kind,
            )


def _items(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split("; ")))
