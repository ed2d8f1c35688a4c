"""DICOM, a frame at a time. Only the pixels and their size are used of what a file says."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut, as_pixel_options, get_decoder
from pydicom.pixels.utils import pixel_dtype

from posteriori.atomic import PathName
from posteriori.errors import InputError
from posteriori.io.image import dicom_jpeg
from posteriori.io.image.photos import WholePicture, decoding
from posteriori.io.image.pictures import COLORS, known_spacing
from posteriori.io.image.stacks import Stack
from posteriori.io.raster import Pixels

KINDS = "", "Float", "DoubleFloat"  # the keywords of pixels and of their padding start with these

dicom_jpeg.register()


class Dicom(Stack):
    form = "dicom"

    def __init__(self, path: PathName) -> None:
        super().__init__(path)
        with decoding(path):
            self.file = file = pydicom.dcmread(path, defer_size=2**10)
            kind = next((each for each in KINDS if f"{each}PixelData" in file), None)
            if kind is None:
                raise InputError(f"'{path}' is a DICOM file without pixels, such as a report. Give an image.")
            self.kind, frames = kind, int(file.get("NumberOfFrames") or 1)
            self._element: Any = file.get_item(f"{kind}PixelData", keep_deferred=True)
            if frames > 1 and "TotalPixelMatrixRows" in file:
                raise InputError(
                    f"The frames of '{path}' are the tiles of a slide. Export it as an OME-TIFF."
                )
            if frames > 1:
                self.axes, self.shape = (
                    "T" if "FrameTime" in file or "FrameTimeVector" in file else "Z",
                    (frames,),
                )
                self.steps = {
                    "Z": 1000 * self._slice_spacing(),
                    "T": float(file.get("FrameTime") or 0) / 1000,
                }

    def picture(self, plane: int) -> Frame:
        with decoding(self.path):
            return Frame(self, plane)

    def group(self, frame: int, keyword: str) -> Any:
        """An enhanced file states some things for each frame, or once for all. Others state them at the top."""
        own = self.file.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
        groups = [*own, *self.file.get("SharedFunctionalGroupsSequence", [])]
        return next((group[keyword][0] for group in groups if group.get(keyword)), self.file)

    def _slice_spacing(self) -> float:
        """In millimetres, or 0 if unknown."""
        first, second = (self.group(k, "PlanePositionSequence").get("ImagePositionPatient") for k in (0, 1))
        measures = self.group(0, "PixelMeasuresSequence")
        stated = measures.get("SpacingBetweenSlices") or measures.get("SliceThickness") or 0
        return (math.dist(first, second) if first and second else 0) or abs(float(stated))

    def stored(self, frame: int) -> np.ndarray:
        syntax = self.file.file_meta.TransferSyntaxUID
        decoder, options = get_decoder(syntax), as_pixel_options(self.file)
        if syntax.is_deflated:  # the whole file is one stream
            return decoder.as_array(self.file, index=frame, **options)[0]
        options |= {"pixel_keyword": f"{self.kind}PixelData", "pixel_vr": self._element.VR}
        with Path(self.path).open("rb") as file:
            file.seek(self._element.value_tell)
            return decoder.as_array(file, index=frame, **options)[0]


class Frame(WholePicture):
    """In the modality's units, such as Hounsfield's, and with the high values bright."""

    def __init__(self, stack: Dicom, number: int) -> None:
        file = stack.file
        super().__init__(stack.path, file.Rows, file.Columns)
        self._stack, self._number, self._file = stack, number, file
        self._grey = file.SamplesPerPixel == 1 and file.PhotometricInterpretation != "PALETTE COLOR"
        self.channels = (None,) if self._grey else COLORS
        self.dtype = self._shown(np.zeros((1, 1), pixel_dtype(file, as_float=bool(stack.kind)))).dtype.name
        # A radiograph that is not calibrated states the spacing at its detector.
        spacing = stack.group(number, "PixelMeasuresSequence").get("PixelSpacing")
        if spacing := spacing or file.get("ImagerPixelSpacing"):
            height, width = (1000 * float(side) for side in spacing)
            self.spacing = known_spacing(width, height)

    def _decode(self) -> Pixels:
        with decoding(self.path):
            stored = self._stack.stored(self._number)
            values = self._shown(stored).astype(self.dtype, copy=False)
            return np.atleast_3d(values).transpose(2, 0, 1), self._unpadded(stored)

    def _shown(self, stored: np.ndarray) -> np.ndarray:
        file = self._file
        if file.PhotometricInterpretation == "PALETTE COLOR":
            return apply_color_lut(stored, file)[..., :3]
        if not self._grey:
            return stored
        rescale = self._stack.group(self._number, "PixelValueTransformationSequence")
        values = _rescaled(stored, rescale)
        if file.PhotometricInterpretation != "MONOCHROME1":
            return values
        # The ends of the stored range change places, so that no image's own values sway it.
        low = -(2 ** (file.BitsStored - 1)) if file.PixelRepresentation else 0
        ends = _rescaled(np.array([low, low + 2**file.BitsStored - 1]), rescale)
        return (ends.sum() - values).astype(values.dtype)

    def _unpadded(self, stored: np.ndarray) -> np.ndarray | None:
        value, limit = (
            self._file.get(f"{self._stack.kind}PixelPadding{end}") for end in ("Value", "RangeLimit")
        )
        if value is None or not self._grey:
            return None
        # Some writers state the padding of signed pixels as unsigned.
        ends = np.array([value, value if limit is None else limit]).astype(stored.dtype)
        return (stored < ends.min()) | (stored > ends.max())

    def __reduce__(self) -> tuple[Any, ...]:
        return Frame, (self._stack, self._number)


def _rescaled(stored: np.ndarray, rescale: Any) -> np.ndarray:
    """In the modality's units. A slope or an intercept may be present but empty."""
    if rescale.get("ModalityLUTSequence"):
        return apply_modality_lut(stored, rescale)
    slope, intercept = rescale.get("RescaleSlope"), rescale.get("RescaleIntercept")
    if slope in (None, "") and intercept in (None, ""):
        return stored
    return stored.astype(np.float64) * float(slope or 1) + float(intercept or 0)
