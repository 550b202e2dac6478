from collections import Counter
from contextlib import contextmanager

from indexer.progress import Progress


class Counting(Progress):
    """Keeps how far each step was counted."""

    def __init__(self):
        self.counts = Counter()

    @contextmanager
    def counting(self, what, total):
        yield lambda count: self.counts.update({what: count})
