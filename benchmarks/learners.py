"""Simulated learners, who look at lower places less often and act on a course by its grade."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

import numpy as np

#: By grade: the chance of a click after a look, and of an enrolment and of each thumb after a click.
CLICK = (0.05, 0.2, 0.5, 0.9)
AFTER_CLICK = {"enroll": (0, 0.03, 0.1, 0.25), "relevant": (0, 0.02, 0.05, 0.1), "not_relevant": (0.2, 0.05, 0, 0)}


def simulate(
    search: Callable[[str], dict],
    grades: Mapping[str, Mapping[str, int]],
    count: int,
    *,
    seed: int = 0,
    fall: float = 1.0,
    click: Sequence[float] = CLICK,
    thumbs: bool = True,
    client: str = "",
) -> Iterator[dict]:
    """The events of `count` searches for the texts of `grades`. A place is looked at with the chance place ** -fall."""
    chance, texts = np.random.default_rng(seed), list(grades)
    for _ in range(count):
        text, who = texts[chance.integers(len(texts))], client or f"learner-{chance.integers(count)}"
        reply = search(text)
        for ordinal, hit in enumerate(reply["hits"], 1):
            grade = grades[text].get(hit["id"], 0)
            if chance.random() < ordinal**-fall * click[grade]:
                later = [name for name, rates in AFTER_CLICK.items() if thumbs and chance.random() < rates[grade]]
                for name in ("click", *later):
                    yield {
                        "action_name": name,
                        "timestamp": datetime.now(UTC).isoformat(),
                        "query_id": reply["query_id"],
                        "client_id": who,
                        "event_attributes": {"object": {"object_id": hit["id"]}, "position": {"ordinal": ordinal}},
                    }
