"""NIfTI volumes. The first axis runs across a plane, the second down it, and the third from plane to plane."""

import gzip
import json
import shutil
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from weakref import finalize

import nibabel
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.nifti1 import Nifti1Extension
from nibabel.openers import Opener
from numpy.lib.recfunctions import structured_to_unstructured

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.formats import suffix
from posteriori.io.image.photos import WholePicture, decoding
from posteriori.io.image.pictures import COLORS, known_spacing
from posteriori.io.image.stacks import Stack
from posteriori.io.raster import Layer, Legend, Pixels
from posteriori.io.raster.legend import TAG

MICRONS = {"meter": 1e6, "mm": 1e3, "micron": 1.0, "unknown": 1e3}  # viewers take millimetres for granted
SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
MARK = f'{{"{TAG}"'.encode()  # the start of the extension in which a map has its legend


class Nifti(Stack):
    """The fourth axis is time, though data sets often keep their modalities there. Any later ones are channels."""

    form = "nifti"

    def __init__(self, path: PathName) -> None:
        super().__init__(path)
        with decoding(path):
            image: Any = nibabel.load(path)
            header, self._proxy, self._lock = image.header, image.dataobj, threading.Lock()
            self._packed = suffix(path) == ".nii.gz"
            self.width, self.height, depth, times = (*image.shape, 1, 1, 1)[:4]
            length, time = header.get_xyzt_units()
            *sides, interval = (
                header["pixdim"][1:5].astype(str).astype(float).tolist()
            )  # 0.7, not 0.699999988
            extensions = (each.content for each in header.extensions)
            tags: dict[str, Any] = next(
                (json.loads(each) for each in extensions if each.startswith(MARK)), {}
            )
        if (stored := header.get_data_dtype()).kind == "c":
            raise InputError(f"'{path}' holds complex numbers. Convert it to magnitude first.")
        width, height, thickness = (side * MICRONS[length] for side in sides)
        self.sides, self.steps = (
            known_spacing(width, height),
            {"Z": thickness, "T": interval * SECONDS.get(time, 0)},
        )
        self.axes, self.shape = ("TZ", (times, depth)) if times > 1 else ("Z", (depth,))
        self.may_be_bands = self.often_bands = times > 1
        self.affine = image.affine if header["sform_code"] or header["qform_code"] else None
        self.legend, self.nodata = Legend.from_tags(tags, path), tags.get("nodata")
        self.channels = COLORS if stored.names else (None,) * int(np.prod(image.shape[4:]))
        scaled = (self._proxy.slope, self._proxy.inter) != (1, 0)
        self.dtype = "uint8" if stored.names else "float32" if scaled else stored.name

    def picture(self, plane: int) -> Slice:
        return Slice(self, plane)

    def stored(self, plane: int) -> np.ndarray:
        """As channels × rows × columns."""
        with self._lock:
            if self._packed:
                self._proxy, self._packed = self._unpacked(), False
            values = self._proxy.reshape((self.width, self.height, len(self), -1))[:, :, plane]
        if values.dtype.names:
            values = structured_to_unstructured(values[..., 0])[..., :3]
        return values.T.astype(self.dtype)

    def _unpacked(self) -> ArrayProxy:
        """Gzip can only be read from the start, which would be done again for every plane."""
        file, proxy = tempfile.TemporaryFile(), self._proxy  # noqa: SIM115 (it is closed with the stack)
        finalize(self, file.close)
        with gzip.open(self.path) as packed:
            shutil.copyfileobj(packed, file)
        return ArrayProxy(
            file, (proxy.shape, proxy.dtype, proxy.offset, proxy.slope, proxy.inter), mmap=False
        )


class Slice(WholePicture):
    def __init__(self, stack: Nifti, number: int) -> None:
        super().__init__(stack.path, stack.height, stack.width)
        self._stack, self._number = stack, number
        self.channels, self.dtype, self.spacing = stack.channels, stack.dtype, stack.sides

    def _decode(self) -> Pixels:
        with decoding(self.path):
            return self._stack.stored(self._number), None

    def __reduce__(self) -> tuple[Any, ...]:
        return Slice, (self._stack, self._number)


def write_nifti(path: Path, like: Stack, planes: Iterable[np.ndarray], first: Layer) -> None:
    """With the geometry of a NIfTI stack, and the bands of the `first` plane. `planes` go band after band."""
    bands, legend = len(first.indexes), first.legend
    image: Any = nibabel.load(like.path)
    header, shape = image.header.copy(), image.shape[: 2 + len(like.shape)]
    # Text may name the patient, and the rest describes the values of the source.
    for field in "descrip", "aux_file", "db_name", "intent_name":
        if field in header:
            header[field] = b""
    header["cal_min"] = header["cal_max"] = header["vox_offset"] = 0
    header.extensions.clear()
    header.set_data_shape(shape if bands == 1 else (*(*shape, 1)[: max(len(shape), 3)], bands))
    header["pixdim"][:4] = image.header["pixdim"][:4]
    header.set_data_dtype(first.dtypes[0])
    header.set_slope_inter(1, 0)
    header.set_intent("label" if legend.names else "none")
    if legend.names:
        record = json.dumps(legend.tags() | {"nodata": first.nodata[0]})
        header.extensions.append(Nifti1Extension("comment", record.encode()))
    # nibabel's own `save` wants the whole volume in memory.
    with Opener(str(path), "wb") as file:
        header.write_to(file)
        for plane in planes:
            file.write(plane.astype(header.get_data_dtype()).tobytes())
