"""Keeps the idle threads of OpenMP and OpenBLAS from spinning.

By default they busy-wait between operations. Beside other work, each of training's many small operations then waits
for a thread that has spun its turn away, and seconds become minutes.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController

# Each library reads these once, as it loads. The timeout is a power of two in cycles, and 4 is the least.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
_LOADED_EARLIER = ThreadpoolController()


@contextmanager
def without_spinning() -> Iterator[None]:
    """A library that the program loaded before this module can no longer be told to sleep, so it gets one thread."""
    with _LOADED_EARLIER.limit(limits=1):
        yield
