"""Outputs that appear whole or not at all."""

import errno
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Self

from posteriori.errors import InputError, listing

PathName = str | PathLike[str]
# What GDAL keeps beside a raster. Left over from an older file, these would describe the wrong pixels.
SIDECARS = (".aux.xml", ".ovr", ".msk")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_drafts: set[Path] = set()  # the folders of every unfinished output
_moving = threading.Lock()  # so that a stop never comes between a map and its sidecar


def abandon() -> None:
    """Remove every draft, and let none be made or moved again. For a process that is about to end."""
    _moving.acquire()
    for folder in 2 * list(_drafts):  # twice, since a writer may add a file meanwhile
        shutil.rmtree(folder, ignore_errors=True)


def check_room(draft: Path) -> None:
    """Raise the system's own error if a file cannot grow. GDAL and Polars hide or reword it."""
    with draft.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            for _ in range(2):  # the first may fit in the last block, or be cut short without an error
                file.write(bytes(4096))
        finally:
            file.truncate(size)


class Outputs:
    """Checks where some outputs are to go, lends a draft path for each, and moves all into place at the end.

    Drafts lie in a hidden folder beside their targets, so that the move is one step of the file system.
    """

    def __init__(
        self, paths: Iterable[PathName | None], *, overwrite: bool, inputs: Iterable[Any] = ()
    ) -> None:
        self._targets = [Path(path) for path in paths if path is not None]
        self._folders: dict[Path, Path] = {}
        sources = [Path(each) for each in inputs if isinstance(each, str | PathLike) and os.path.exists(each)]  # noqa: PTH110
        if len({target.resolve() for target in self._targets}) < len(self._targets):
            raise InputError("Two outputs have the same path. Give each a name of its own.")
        for target in self._targets:
            if target.exists() and any(target.samefile(source) for source in sources):
                raise InputError(f"'{target}' is an input, and is never overwritten. Choose another output.")
            if target.exists() and not target.is_file():
                raise InputError(f"The output '{target}' is a folder or a device. Give the name of a file.")
            if target.exists() and not overwrite:
                raise InputError(f"'{target}' exists already. Choose another name, or add --overwrite.")
            if not target.parent.is_dir():
                raise InputError(
                    f"There is no folder '{target.parent}' for '{target.name}'. Create it first."
                )

    def __enter__(self) -> Self:
        return self

    def __getitem__(self, path: PathName) -> Path:
        target = Path(path).resolve()
        if target not in self._folders:
            try:
                with _moving:
                    self._folders[target] = Path(tempfile.mkdtemp(prefix=".posteriori-", dir=target.parent))
                    _drafts.add(self._folders[target])
            except OSError as error:
                raise InputError(f"Cannot write '{path}': {error.strerror}. Choose another place.") from None
        return self._folders[target] / target.name

    def __exit__(self, kind: type | None, failure: BaseException | None, *_: object) -> None:
        try:
            if isinstance(failure, OSError) and failure.errno in NO_ROOM:
                raise failure
            if isinstance(failure, Exception | None):
                for folder in self._folders.values():
                    for draft in filter(Path.is_file, folder.iterdir()):
                        check_room(draft)
            if kind is None:
                self._move()
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            raise InputError(
                f"Cannot write {listing(self._targets)}: {os.strerror(error.errno)}. "
                "Free some space, or choose another place."
            ) from None
        finally:
            for folder in self._folders.values():
                shutil.rmtree(folder, ignore_errors=True)
                _drafts.discard(folder)

    def _move(self) -> None:
        # A flush takes milliseconds a file, so it is kept for where a power cut could lose an older output.
        for target, folder in self._folders.items():
            for draft in folder.iterdir() if target.exists() else ():
                with draft.open("ab") as file:
                    os.fsync(file.fileno())
        with _moving:
            for target, folder in self._folders.items():
                for suffix in SIDECARS:
                    if not (folder / f"{target.name}{suffix}").exists():
                        Path(f"{target}{suffix}").unlink(missing_ok=True)
                for draft in sorted(folder.iterdir(), reverse=True):  # sidecars first
                    draft.replace(target.with_name(draft.name))
