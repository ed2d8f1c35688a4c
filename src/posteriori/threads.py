"""Spreading work over threads. The kernels release the interpreter lock, so threads run side by side."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from posteriori.errors import InputError


class Workers:
    """Threads. None and −1 stand for every core that this process may use, −2 for all but one, and so on."""

    def __init__(self, threads: int | None = None) -> None:
        if threads == 0:
            raise InputError("The number of threads cannot be 0. Leave it out to use every core.")
        if threads is None or threads < 0:
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            threads = max(cores + 1 + (threads or -1), 1)
        self.count = threads

    def map[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task], together: int = 1
    ) -> Generator[Result]:
        """The results, in the order of the tasks. On a cluster, so many tasks travel `together`."""
        if self.count == 1 or (isinstance(tasks, Sized) and len(tasks) == 1):
            yield from map(work, tasks)
            return
        ahead = 2 * self.count + 1
        with ThreadPoolExecutor(self.count) as pool:
            yield from in_order(lambda task: pool.submit(work, task), tasks, ahead, Future.result)

    def share(self) -> Workers:
        """What one job gets, where there are as many jobs side by side as workers."""
        return Workers(1)


def in_order[Task, Result](
    submit: Callable[[Task], Any], tasks: Iterable[Task], ahead: int, take: Callable[[Any], Result]
) -> Generator[Result]:
    """Results in the order of the tasks, with at most `ahead` of them running or waiting to be taken.

    `submit` turns a task into a future, and `take` waits for a future's result.
    """
    pending: deque[Any] = deque()
    try:
        for task in tasks:
            pending.append(submit(task))
            if len(pending) >= ahead:
                yield take(pending.popleft())
        while pending:
            yield take(pending.popleft())
    finally:
        for future in pending:
            future.cancel()
