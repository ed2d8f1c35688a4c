"""Outputs that appear whole or not at all."""

import errno
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Self

from posteriori.errors import InputError, listing

PathName = str | PathLike[str]
# What GDAL keeps beside a raster. Left over from an older file, these would describe the wrong pixels.
SIDECARS = (".aux.xml", ".ovr", ".msk")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
SWEEP = """
import shutil, signal, sys, time
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.stdin.read()
for pause in 0, 0.5:  # the pipe may close before the files do
    time.sleep(pause)
    for folder in sys.argv[1:]:
        shutil.rmtree(folder, ignore_errors=True)
"""

_drafts: set[Path] = set()  # the folders of every unfinished output
_moving = threading.Lock()  # so that a stop never comes between a map and its sidecar


def abandon() -> None:
    """Remove every draft, and let none be made or moved again. For a process that is about to end."""
    _moving.acquire()
    for _ in range(2):  # a writer may add a file meanwhile
        for folder in list(_drafts):
            shutil.rmtree(folder, ignore_errors=True)
    if left := [folder for folder in list(_drafts) if folder.exists()]:
        _remove_after_exit(left)


def _remove_after_exit(folders: list[Path]) -> None:
    """Windows removes no file that is open, so another process waits for the end of this one's pipe."""
    import subprocess

    ending, _ = os.pipe()
    subprocess.Popen([sys.executable, "-I", "-S", "-c", SWEEP, *folders], stdin=ending)


def check_room(draft: Path) -> None:
    """Raise the system's own error if a file cannot grow. GDAL and Polars hide or reword it."""
    with draft.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            for _ in range(2):  # the first may fit in the last block, or be cut short without an error
                file.write(bytes(4096))
        finally:
            file.truncate(size)


def check_outputs(paths: Iterable[PathName | None], overwrite: bool, inputs: Iterable[PathName]) -> None:
    """Refuse paths that cannot be written. The `inputs` are looked at only if an output exists."""
    targets = [Path(path) for path in paths if path is not None]
    if len({target.resolve() for target in targets}) < len(targets):
        raise InputError("Two outputs have the same path. Give each a name of its own.")
    existing = [target for target in targets if target.exists()]
    sources = list(inputs) if existing else []
    for target in existing:
        if any(target.samefile(source) for source in sources):
            raise InputError(f"'{target}' is an input, and is never overwritten. Choose another output.")
        if not target.is_file():
            raise InputError(f"The output '{target}' is a folder or a device. Give the name of a file.")
        if not overwrite:
            raise _exists(target)
    for target in targets:
        if not target.parent.is_dir():
            raise InputError(f"There is no folder '{target.parent}' for '{target.name}'. Create it.")


class Drafts:
    """Checks where some outputs are to go, lends a draft path for each, and moves all into place at the end.

    Drafts lie in a hidden folder beside their targets, so that the move is one step of the file system.
    """

    def __init__(
        self, paths: Iterable[PathName | None], *, overwrite: bool, inputs: Iterable[PathName] = ()
    ) -> None:
        self._targets = [Path(path) for path in paths if path is not None]
        self._overwrite = overwrite
        self._folders: dict[Path, Path] = {}
        check_outputs(self._targets, overwrite, inputs)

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
        with _moving, ExitStack() as undo:
            for target, folder in self._folders.items():
                try:
                    self._install(folder, target, undo)
                except FileExistsError:  # another run has finished meanwhile
                    raise _exists(target) from None
                except OSError as error:
                    raise InputError(
                        f"Cannot write '{target}': {error.strerror}. "
                        "Close any program that has it open, or choose another name."
                    ) from None
            undo.pop_all()

    def _install(self, folder: Path, target: Path, undo: ExitStack) -> None:
        """Move a draft and its sidecars into place, and note how to take each step back."""
        for suffix in "", *SIDECARS:
            path, draft = Path(f"{target}{suffix}"), folder / f"{target.name}{suffix}"
            if path.exists() and (self._overwrite or suffix):
                backup = folder / f"older-{draft.name}"
                _link(path, backup)
                undo.callback(self._restore, backup, path)
                if draft.exists():
                    draft.replace(path)
                else:
                    path.unlink(missing_ok=True)
            elif draft.exists():
                _link(draft, path)
                undo.callback(path.unlink)

    def _restore(self, backup: Path, path: Path) -> None:
        try:
            if not (path.exists() and path.samefile(backup)):
                backup.replace(path)
        except OSError as error:  # the backup may now be the only copy, so its folder stays
            self._folders = {key: folder for key, folder in self._folders.items() if folder != backup.parent}
            _drafts.discard(backup.parent)
            raise InputError(
                f"Cannot put the older '{path}' back: {error.strerror}. It is in '{backup}'."
            ) from None


def _exists(target: Path) -> InputError:
    return InputError(f"'{target}' exists already. Choose another name, or add --overwrite.")


def _link(source: Path, path: Path) -> None:
    """Give a file a name that must be free. A rename would replace what another run has just put there."""
    if os.name == "nt":  # there it would not, and a link to a file that is open could not be removed
        source.rename(path)
        return
    try:
        path.hardlink_to(source)
    except OSError:  # the name is taken, or the file system has no links
        path.touch(exist_ok=False)
        try:
            source.replace(path)
        except OSError:
            path.unlink()
            raise
