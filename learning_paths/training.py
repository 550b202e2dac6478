"""Trains the classifier on textbooks whose authors marked their terms: python -m learning_paths.training FOLDER.

Each book is a JSON Lines file with a section's `title`, `text` and `terms` on each line. A marked term is explained
in its section, and a term of the same book that occurs unmarked is taken as assumed.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from learning_paths.classifier import MODEL_FILE, Classifier, own_features, rival_features
from learning_paths.mentions import Mentions, find_mentions
from search_core.analysis import name_key
from search_core.corpus import Corpus
from search_core.course import Course
from search_core.vectors import Array

#: Only words that are common in most books are features, so that the classifier learns no subject's vocabulary.
_WORDS = 300
_CREDIT = "Trained on textbooks by OpenStax (openstax.org), licensed CC BY 4.0: {}."


class _GlossaryTerm(msgspec.Struct):
    term: str


class _BookSection(msgspec.Struct):
    title: str
    text: str
    terms: list[_GlossaryTerm]


@dataclass(frozen=True)
class Book:
    name: str
    corpus: Corpus
    mentions: Mentions
    #: For each pair.
    explained: NDArray[np.bool_]


def read_book(path: Path) -> Book:
    sections = msgspec.json.Decoder(_BookSection).decode_lines(path.read_bytes())
    names: dict[str, int] = {}
    marked = {
        (row, names.setdefault(name_key(one.term), len(names))) for row, own in enumerate(sections) for one in own.terms
    }
    corpus = Corpus([Course("", section.title, section.text) for section in sections])
    mentions = find_mentions(corpus, names)
    pairs = zip(mentions.rows.tolist(), mentions.terms.tolist(), strict=True)
    return Book(path.stem, corpus, mentions, np.array([pair in marked for pair in pairs]))


def train(books: Sequence[Book]) -> Classifier:
    """The second regression learns from the first one's scores for books that it was not trained on."""
    words = _shared_words(books)
    features = [sparse.hstack(own_features(book.corpus, book.mentions, words), format="csr") for book in books]

    def own_weights(without: int | None) -> Array:
        kept = [at for at in range(len(books)) if at != without]
        return _fit(sparse.vstack([features[at] for at in kept]), [books[at] for at in kept], 0.1)

    rivals = [rival_features(book.mentions, features[at] @ own_weights(at)) for at, book in enumerate(books)]
    weights = (own_weights(None), _fit(np.concatenate(rivals), books, 1))
    credit = _CREDIT.format(", ".join(book.name for book in books))
    return Classifier(credit, words, *(one.round(3).tolist() for one in weights))


def _fit(features: object, books: Sequence[Book], freedom: float) -> Array:
    labels = np.concatenate([book.explained for book in books])
    return LogisticRegression(C=freedom, fit_intercept=False, max_iter=1000).fit(features, labels).coef_[0]


def _shared_words(books: Sequence[Book]) -> list[str]:
    """Those that are common in every book, and so belong to no subject."""
    shares = []
    for book in books:
        counts = Counter[str]()
        for word, count in zip(book.corpus.spellings, np.bincount(book.corpus.stream).tolist(), strict=True):
            counts[word.lower()] += count / len(book.corpus.stream)
        shares.append(counts)
    return sorted(shares[0], key=lambda word: -sorted(share[word] for share in shares)[len(books) // 4])[:_WORDS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    classifier = train([read_book(path) for path in sorted(parser.parse_args().folder.glob("*.jsonl"))])
    Path(str(MODEL_FILE)).write_bytes(msgspec.json.encode(classifier) + b"\n")
