"""Which entities each name may mean, and how well a context must fit before it does."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from search_core.analysis import STOP_WORDS, name_key
from search_core.knowledge.entity import Entity
from search_core.knowledge.linker import Sense
from search_core.vectors import Floats

#: The least cosine of context and entity. The shorter and commoner a name, the more it needs.
CERTAIN = -1.0
_PHRASE = 0.1
_WORD = 0.17
_EVERYDAY_WORD = 0.3
#: A phrase that no entity is named by means the entity whose label is at least this close.
NEAR = 0.6
#: The range of the prior that the catalogue's own use of a name adds: from minus half of this to plus half.
_USAGE = 0.25
#: Each sense of a name costs a cosine in every text that has the name.
_MAX_SENSES = 16
#: Phrases compared with every label at once, which bounds memory.
_CHUNK = 2048


def name_senses(
    entities: Sequence[Entity], priors: Sequence[float], is_everyday: Callable[[str], bool]
) -> dict[str, list[Sense]]:
    """`is_everyday` tells whether a folded word is mostly an ordinary word, as "go" and "it" are."""
    senses: dict[str, list[Sense]] = defaultdict(list)
    for number, entity in enumerate(entities):
        for key, name in {name_key(name): name for name in (*entity.aliases, entity.name)}.items():
            if " " in key:
                threshold = _PHRASE if entity.description or not entity.type else CERTAIN
            elif name.isupper() and len(name) > 1 and (key in STOP_WORDS or is_everyday(key)):
                key, threshold = name, _WORD
            elif key in STOP_WORDS or not any(map(str.isalpha, key)):
                continue
            elif name.isupper() and len(name) > 2:
                threshold = _PHRASE
            else:
                is_borrowed = is_everyday(key) and not name.islower()
                is_ambiguous = name == entity.name and (len(key) < 3 or name != entity.label)
                threshold = _EVERYDAY_WORD if is_borrowed or is_ambiguous else _WORD
            if len(senses[key]) < _MAX_SENSES:
                senses[key].append((number, priors[number], threshold + priors[number]))
    return dict(senses)


def near_senses(keys: Sequence[str], vectors: Floats, labels: Floats, first: int) -> dict[str, list[Sense]]:
    """Names for the entities from number `first` on, whose `labels` are given, in a catalogue's own words."""
    senses = {}
    for start in range(0, len(keys) if len(labels) else 0, _CHUNK):
        similarity = vectors[start : start + _CHUNK] @ labels.T
        for at in np.flatnonzero(similarity.max(axis=1) >= NEAR).tolist():
            senses[keys[start + at]] = [(first + int(similarity[at].argmax()), 0.0, _WORD)]
    return senses


def with_usage(
    senses: dict[str, list[Sense]], mentions: Counter[str], links: Counter[tuple[str, int]]
) -> dict[str, list[Sense]]:
    """Favours what the courses mean by a name. A query is short, and often says too little to tell."""

    def adjusted(name: str, sense: Sense) -> Sense:
        entity, prior, threshold = sense
        smoothed_share = (links[name, entity] + 0.5) / (mentions[name] + 1)
        return entity, round(prior + _USAGE * (smoothed_share - 0.5), 3), threshold

    return {name: [adjusted(name, sense) for sense in own] for name, own in senses.items()}
