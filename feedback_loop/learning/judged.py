"""Which of an operator's judged queries teach a refresh, which choose its parts, and which test it."""

from collections import defaultdict

from feedback_loop.judgements import Judgements
from feedback_loop.learning.observations import Split, split_of
from search_core.events import query_key

#: Fewer queries could neither train an adapter nor spare enough to test it.
MIN_EXAMPLES = 50


def split_judged(judgements: Judgements | None) -> dict[Split, Judgements]:
    """They are split as clients are. Empty if they are too few to teach."""
    keys: dict[Split, list[str]] = defaultdict(list)
    for key, text in judgements.queries.items() if judgements else ():
        keys[split_of(query_key(text))].append(key)
    is_enough = len(keys["training"]) >= MIN_EXAMPLES and keys["validation"] and keys["test"]
    return {split: judgements.only(own) for split, own in keys.items()} if judgements and is_enough else {}
