"""A video's frames go through the tracker's stages in bursts, and the slow stages have threads of their own."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def bursts(items: Iterable[Item], length: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Lists in a row, each as long as its first item asks for."""
    items = iter(items)
    for first in items:
        yield [first, *islice(items, length(first) - 1)]


def with_next(items: Iterable[Item], count: int) -> Iterator[tuple[Item, list[Item]]]:
    """Each item, and up to `count` that come after it."""
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft(), list(waiting)
    while waiting:
        yield waiting.popleft(), list(waiting)


def mapped_ahead(work: Callable[[Item], Result], items: Iterable[Item], name: str) -> Iterator[Result]:
    """`map`, with a thread working on the next item while the caller has this one's result."""
    with ThreadPoolExecutor(1, f"facemend-{name}") as worker:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(worker.submit(work, item))
            if len(pending) > 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
