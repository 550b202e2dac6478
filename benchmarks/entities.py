"""Linking accuracy on ESCO skill mentions beside exact alias matching, and typing accuracy on unseen entities."""

import argparse
import csv
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.opened import opened
from indexer.knowledge.assembly import entity_vectors
from indexer.knowledge.builtin import builtin_entities
from indexer.knowledge.kinds import mention_features, predict_types
from indexer.knowledge.senses import name_senses, near_senses
from indexer.knowledge.supplied.files import read_entities
from indexer.text_vectors import TextVectors
from search_core.analysis import name_key, words_and_breaks
from search_core.knowledge.entity import Entity
from search_core.knowledge.linker import Linker
from search_core.vectors import Floats, centred, quantize

NO_LINK = ("LABEL NOT PRESENT", "UNDERSPECIFIED")


def linking(folder: Path, described: list[Entity], texts: TextVectors, centre: Floats) -> None:
    known = {entity.label: entity for entity in described}
    labels = (folder / "skills_en_label.txt").read_text("utf-8").splitlines()
    entities = [known.get(label) or Entity(label, label) for label in labels]
    names, vectors = (centred(part, centre) for part in entity_vectors(entities, texts))
    senses = name_senses(entities, [0] * len(entities), lambda _: False)
    exact = {name_key(alias): one.label for one in entities for alias in one.aliases}
    exact |= {name_key(one.label): one.label for one in entities}
    for split in ("validation", "test"):
        right = defaultdict(set)
        for path in (folder / f"{name}_{split}_annotations.csv" for name in ("house", "tech")):
            for row in csv.DictReader(path.open(encoding="utf-8")):
                right[row["sentence"], row["sub_span"] or row["span"]].add(
                    None if row["label"] in NO_LINK else row["label"]
                )
        sentences, spans = zip(*right, strict=True)
        # The spans stand for a catalogue's keyphrases, and the sentences for its courses.
        keys = [name_key(span) for span in spans]
        near = near_senses(keys, centred(texts.of(spans, as_queries=True), centre), names, 0)
        linker = Linker(near | senses, quantize(vectors))
        linked = []
        for span, sentence, context in zip(
            spans, sentences, centred(texts.of(sentences, as_queries=False), centre), strict=True
        ):
            words = list(filter(None, words_and_breaks(span)))
            whole = [one for one in linker.mentions(words) if one.end - one.start == len(words)]
            links = linker.link(whole, context, len(words_and_breaks(sentence)))
            linked.append(entities[links[0].entity].label if links else None)
        systems = {"moocsearch": linked, "exact alias": list(map(exact.get, keys)), "never linking": [None] * len(keys)}
        linkable = np.array([None not in labels for labels in right.values()])
        print(f"Linking, {split}: {len(right):,} mentions, {linkable.sum():,} with an entity")
        for name, answers in systems.items():
            hits = np.array([answer in labels for answer, labels in zip(answers, right.values(), strict=True)])
            found, spared = hits[linkable].mean(), hits[~linkable].mean()
            print(f"  {name:<14}{hits.mean():.1%}: {found:.1%} with one, {spared:.1%} without")


def typing(name: str, entities: list[Entity], texts: TextVectors, centre: Floats) -> None:
    """Five folds. An entity's description stands for the context of its mention."""
    entities = [entity for entity in entities if entity.type]
    features = mention_features(*(centred(part, centre) for part in entity_vectors(entities, texts)))
    types = np.array([entity.type for entity in entities])
    folds, predicted = np.random.default_rng(0).permutation(len(types)) % 5, types.copy()
    for fold in range(5):
        seen = folds != fold
        predicted[~seen] = predict_types(features[seen], types[seen].tolist(), features[~seen], confidence=0)
    commonest = max(Counter(types.tolist()).values()) / len(types)
    print(
        f"Typing, {name}: {np.mean(predicted == types):.1%} of {len(types):,}"
        f" in {len(set(types))} types; the commonest is {commonest:.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds kb/")
    parser.add_argument("--home", type=Path, required=True, help="any indexed home, for its embedder")
    arguments = parser.parse_args()
    bundle, texts = opened(arguments.home)
    centre, esco = bundle.knowledge.centre, read_entities(arguments.data / "kb/esco_skills.jsonl")
    linking(arguments.data / "kb/linking/esco_skill_linking", esco, texts, centre)
    typing("built-in list", builtin_entities(), texts, centre)
    typing("ESCO", esco, texts, centre)
    typing("Wikipedia", read_entities(arguments.data / "kb/wikipedia_schools.jsonl"), texts, centre)


if __name__ == "__main__":
    main()
