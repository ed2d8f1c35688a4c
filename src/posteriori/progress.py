"""A progress bar on standard error, shown on a terminal only."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar

# In place of the bar: told what is being done, how many steps are finished, and how many there are if that is known.
Listener = Callable[[str, int, int | None], None]
listener = ContextVar[Listener | None]("listener", default=None)


def tracked[Step](
    steps: Iterable[Step], doing: str, total: int | None = None, shown: bool = True
) -> Iterable[Step]:
    """`total` is for steps that have no length of their own."""
    if shown and (tell := listener.get()):
        return _told(steps, doing, len(steps) if isinstance(steps, Sized) else total, tell)
    if not (shown and sys.stderr and sys.stderr.isatty()):
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, doing, total=total, console=Console(stderr=True), transient=True)


def _told[Step](steps: Iterable[Step], doing: str, total: int | None, tell: Listener) -> Iterator[Step]:
    for done, step in enumerate(steps):
        tell(doing, done, total)
        yield step
