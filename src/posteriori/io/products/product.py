"""What a product's metadata come down to, and the folder or archive that holds its files."""

import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from posteriori.errors import InputError
from posteriori.io.formats import BAD_ARCHIVE

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")


class BandFile(NamedTuple):
    """A file of one band, whose values × scale + offset are physical. A `spare` one is used only if it is named."""

    name: str
    path: str
    scale: float = 1.0
    offset: float = 0.0
    spare: bool = False


class Product(NamedTuple):
    """One acquisition of one tile. In its bands, 0 is fill.

    Attributes
    ----------
    sensor
        Products of one sensor number their bands alike.
    date
        In ISO form, or empty.
    files
        Every band at every resolution, the finest first.
    quality
        The band that marks clouds, if there is one.
    """

    name: str
    sensor: str
    date: str
    files: list[BandFile]
    quality: BandFile | None
    notes: tuple[str, ...] = ()


class Store:
    """A folder, a zip file or a tar file. `names` are those of all the files in it."""

    def __init__(self, path: Path) -> None:
        self.path, self._zipped = path, path.suffix.lower() == ".zip"

    @cached_property
    def names(self) -> list[str]:
        with self._reading():
            if self.path.is_dir():
                found = [*self.path.glob("*"), *self.path.glob("GRANULE/*/IMG_DATA/**/*")]
                names = [each.relative_to(self.path).as_posix() for each in found]
            elif self._zipped:
                with zipfile.ZipFile(self.path) as archive:
                    names = archive.namelist()
            else:
                with tarfile.open(self.path) as tar:
                    names = tar.getnames()
        return sorted(name for name in names if not Path(name).name.startswith("._"))

    def read(self, name: str) -> bytes:
        with self._reading():
            if self.path.is_dir():
                return (self.path / name).read_bytes()
            if self._zipped:
                with zipfile.ZipFile(self.path) as archive:
                    return archive.read(name)
            with tarfile.open(self.path) as tar:
                file = tar.extractfile(name)
                return file.read() if file else b""

    def for_gdal(self, name: str) -> str:
        if self.path.is_dir():
            return str(self.path.absolute() / name)
        return f"/vsi{'zip' if self._zipped else 'tar'}/{self.path.absolute().as_posix()}/{name.removeprefix('./')}"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (*BAD_ARCHIVE, tarfile.TarError) as error:
            cause = str(error).partition("\n")[0].rstrip(":") or "it ends early"
            raise InputError(
                f"Cannot read '{self.path}' ({cause}). If it is cut short, download it again."
            ) from None


def factor(number: float) -> float:
    """A band's scale or offset. No real one comes near the limit."""
    if not abs(number) <= 1e6:
        raise ValueError(f"a band's scale or offset comes to {number:g}")
    return number


@contextmanager
def parsing(store: Store, name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        ValueError,
        LookupError,
        AttributeError,
        TypeError,
        ArithmeticError,
        RecursionError,
        ElementTree.ParseError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"The metadata '{Path(name).name}' in '{store.path}' are damaged ({cause}). Download them again."
        ) from None
