"""Pictures that are decoded whole: PNG, JPEG and BMP."""

import threading
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from rasterio.windows import Window

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.image.pictures import COLORS, Picture, shown_colors, spacing_from_dpi
from posteriori.io.raster import FileLayer, Pixels, Spacing

ORIENTATION = 274  # the tag, in EXIF and in TIFF


class WholePicture(Picture):
    """Decoded when it is first read, so that a look at its size costs little."""

    def __init__(self, path: PathName, height: int, width: int, orientation: int = 1) -> None:
        super().__init__(path)
        self.orientation, self._lock = orientation if 1 <= orientation <= 8 else 1, threading.Lock()
        self._pixels: Pixels | None = None
        self.levels = [(width, height) if self.orientation > 4 else (height, width)]

    @abstractmethod
    def _decode(self) -> Pixels: ...

    def _turned(self, spacing: Spacing | None) -> Spacing | None:
        return spacing[::-1] if spacing and self.orientation > 4 else spacing

    def _upright(self, array: np.ndarray) -> np.ndarray:
        flips = [(), (-1,), (-2, -1), (-2,), (), (-1,), (-2, -1), (-2,)][self.orientation - 1]
        return np.flip(array.swapaxes(-2, -1) if self.orientation > 4 else array, flips)

    def read(self, level: int, window: Window) -> Pixels:
        with self._lock:
            if self._pixels is None:
                values, opaque = self._decode()
                self._pixels = self._upright(values), None if opaque is None else self._upright(opaque)
        (values, opaque), part = self._pixels, window.toslices()
        return values[:, *part].copy("K"), None if opaque is None else opaque[part].copy()


class Turned(WholePicture):
    """A picture whose own reader does not heed its orientation."""

    def __init__(self, stored: Picture, orientation: int) -> None:
        super().__init__(stored.path, *stored.levels[0], orientation)
        self._stored, self.channels, self.dtype = stored, stored.channels, stored.dtype
        self.palette, self.spacing = stored.palette, self._turned(stored.spacing)

    def _decode(self) -> Pixels:
        return self._stored.read(0, Window(0, 0, *self._stored.levels[0][::-1]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Turned, (self._stored, self.orientation)


class Photo(WholePicture):
    def __init__(self, path: PathName) -> None:
        from PIL import Image

        with decoding(path), Image.open(path) as image:
            # Pillow keeps only the upper half of 16-bit colours.
            deep = image.format == "PNG" and ";16" in str(image.tile[0][3])
            # A PNG would be decoded in search of EXIF data after its pixels.
            exif = Image.Image.getexif(image)
            super().__init__(path, image.height, image.width, int(exif.get(ORIENTATION, 1)))
            grey = image.mode in ("1", "L", "LA") or image.mode.startswith("I")
            grey |= deep and str(image.tile[0][3]).startswith("LA")
            self.lossy, self.dtype = image.format in ("JPEG", "MPO"), "uint16" if deep else "uint8"
            self.spacing = self._turned(spacing_from_dpi(*map(float, image.info.get("dpi", (0, 0)))))
            if image.mode == "P":
                self.palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
                grey = len(shown_colors(self.palette)) == 1
        self.channels = (None,) if grey else COLORS

    def _decode(self) -> Pixels:
        from PIL import Image

        if self.dtype == "uint16":
            layer = FileLayer(self.path)
            return layer.read(layer.indexes, Window(0, 0, layer.grid.width, layer.grid.height))
        with decoding(self.path), Image.open(self.path) as image:
            clear = image.has_transparency_data
            mode = "RGB" if self.channels == COLORS else "L"
            converted = image.convert(f"{mode}A" if clear else mode)
            values = np.atleast_3d(np.asarray(converted)).transpose(2, 0, 1)
        return (values[:-1], values[-1] > 0) if clear else (values, None)


@contextmanager
def decoding(path: PathName) -> Iterator[None]:
    """Decoders raise errors of every kind for a damaged file."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        if type(error).__name__ == "DecompressionBombError":
            raise InputError(f"'{path}' is too large to decode at once. Save it as a tiled TIFF.") from None
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot read '{path}' as an image ({cause}). Check that it is one, and whole."
        ) from None
