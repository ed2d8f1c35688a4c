"""Writing tables in batches."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from posteriori.atomic import check_room
from posteriori.errors import InputError
from posteriori.io.formats import PARQUET, SEPARATORS, suffix
from posteriori.io.table.text import guarded

Write = Callable[[Mapping[str, Any], pl.DataFrame | None], None]


@contextmanager
def table_writer(path: Path) -> Iterator[Write]:
    """Lend `write(own, passed)`, which appends rows: the `passed` columns unchanged, then our `own`."""
    if suffix(path) not in (*SEPARATORS, *PARQUET):
        raise InputError(f"The output '{path.name}' will be a table. End its name in .csv, .tsv or .parquet.")
    with (_parquet if suffix(path) in PARQUET else _delimited)(path) as write:
        yield write


@contextmanager
def _delimited(path: Path) -> Iterator[Write]:
    def write(own: Mapping[str, Any], passed: pl.DataFrame | None) -> None:
        columns = [guarded(each) if each.dtype == pl.String else each for each in pl.DataFrame(own)]
        frame = pl.DataFrame(dict(zip(guarded(pl.Series(list(own))), columns, strict=True)))
        try:
            _joined(frame, passed).write_csv(file, include_header=not file.tell(), separator=separator)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"Cannot write '{path.name}' ({error}). Write a .parquet instead.") from None

    separator = SEPARATORS[suffix(path)]
    with path.open("wb", buffering=0) as file:
        yield write


@contextmanager
def _parquet(path: Path) -> Iterator[Write]:
    """Polars cannot append to Parquet, so the batches wait on disk and are then streamed into one file."""
    parts: list[Path] = []

    def write(own: Mapping[str, Any], passed: pl.DataFrame | None) -> None:
        parts.append(Path(folder, f"{len(parts)}.parquet"))
        with _writing(parts[-1]):
            _joined(pl.DataFrame(own), passed).write_parquet(parts[-1], compression="lz4", statistics=False)

    with TemporaryDirectory(dir=path.parent) as folder:
        yield write
        with _writing(path):
            pl.scan_parquet(parts, glob=False).sink_parquet(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Look for a full disk before the batches are removed, which frees it."""
    try:
        yield
    except pl.exceptions.PolarsError, OSError:
        check_room(path)
        raise


def _joined(own: pl.DataFrame, passed: pl.DataFrame | None) -> pl.DataFrame:
    return own if passed is None else passed.hstack(own)
