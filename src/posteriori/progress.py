"""A progress bar on standard error, shown on a terminal only."""

import sys
from collections.abc import Iterable


def tracked[Step](
    steps: Iterable[Step], doing: str, total: int | None = None, shown: bool = True
) -> Iterable[Step]:
    """`total` is for steps that have no length of their own."""
    if not (shown and sys.stderr and sys.stderr.isatty()):
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, doing, total=total, console=Console(stderr=True), transient=True)
