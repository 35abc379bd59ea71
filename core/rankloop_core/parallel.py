"""Works on two files or days at once, since parts of each keep only one core busy."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rankloop_core.progress import tracked

T = TypeVar("T")
R = TypeVar("R")

# More would break the bound on memory. `rankloop work` spreads the work further.
_AT_ONCE = 2


def overlapped(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The results, in order. After a failure, nothing more is begun."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(work, items)


def prefetched(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of them None. Each is made while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(lambda: next(items, None))
        while (item := coming.result()) is not None:
            coming = pool.submit(lambda: next(items, None))
            yield item


def overlapped_with_bar(work: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """All the results, with a progress bar."""
    return [done for _, done in zip(tracked(items, label), overlapped(work, items), strict=True)]
