"""Where and when the command shows its warnings."""

import os
import stat
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from posteriori.errors import printable


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)


@contextmanager
def warnings_last() -> Iterator[None]:
    """Show each warning once, after the result. Above a long summary it would scroll out of sight."""
    with warnings.catch_warnings(record=True) as caught:
        try:
            yield
            sys.stdout.flush()
        finally:
            for message in dict.fromkeys(str(each.message) for each in caught):
                show_warning(message)


def output_is_saved_apart() -> bool:
    """Whether standard output goes to a file that standard error does not."""
    try:
        out, error = os.fstat(sys.stdout.fileno()), os.fstat(sys.stderr.fileno())
    except OSError, ValueError:  # a stream with no file behind it
        return False
    return stat.S_ISREG(out.st_mode) and not os.path.samestat(out, error)
