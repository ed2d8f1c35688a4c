"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Self

from posteriori.errors import InputError

PathName = str | PathLike[str]
# What GDAL keeps beside a raster. Left over from an older file, these would describe the wrong pixels.
SIDECARS = (".aux.xml", ".ovr", ".msk")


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
                self._folders[target] = Path(tempfile.mkdtemp(prefix=".posteriori-", dir=target.parent))
            except OSError as error:
                raise InputError(f"Cannot write '{path}': {error.strerror}. Choose another place.") from None
        return self._folders[target] / target.name

    def __exit__(self, kind: type | None, *_: object) -> None:
        try:
            for target, folder in self._folders.items() if kind is None else ():
                for suffix in SIDECARS:
                    Path(f"{target}{suffix}").unlink(missing_ok=True)
                for draft in sorted(folder.iterdir(), reverse=True):  # sidecars first
                    draft.replace(target.with_name(draft.name))
        finally:
            for folder in self._folders.values():
                shutil.rmtree(folder, ignore_errors=True)
