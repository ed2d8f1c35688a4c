"""The least size of a region, as users state it."""

import math
import re
from typing import NamedTuple, Self

from posteriori.data.dataset import Part
from posteriori.data.scenes import Scene
from posteriori.errors import InputError
from posteriori.io.raster.ground import Ground
from posteriori.model import canonical

# Each unit in terms of one of `Ground`'s.
UNITS = {
    **dict.fromkeys(("", "px", "pixels"), (1.0, "pixels")),
    **{"m2": (1e-4, "ha"), "ha": (1.0, "ha"), "km2": (100.0, "ha")},
    **{"um2": (1.0, "µm²"), "μm2": (1.0, "µm²"), "mm2": (1e6, "µm²")},
}
NEEDS = {"ha": "a scene with a CRS", "µm²": "an image that states the size of its pixels"}
STRIP = 64  # rows whose areas are measured at once


class MinSize(NamedTuple):
    amount: float
    unit: str

    @classmethod
    def of(cls, given: float | str) -> Self:
        match = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?(\w*)", canonical(str(given)))
        if match and match[2] in UNITS:
            factor, unit = UNITS[match[2]]
            amount = float(match[1]) * factor
            if amount < math.inf and (unit != "pixels" or amount.is_integer()):
                return cls(amount, unit)
        raise InputError(
            f"Cannot read '{given}' as a size. Give --min-size a whole number of pixels, such as 20, "
            "or an area in ha, m2, km2, um2 or mm2, such as 0.5ha."
        )

    def pixels(self, part: Part) -> int:
        """How many pixels a region needs. Where their areas vary, the smallest counts."""
        if not (isinstance(part, Scene) and part.case == "pixel"):
            raise InputError("Rows have no neighbours, and so no regions. Leave out --min-size.")
        grid, area = part.grid, 1.0
        if self.unit != "pixels":
            ground = Ground(grid, part.microns)
            if ground.unit != self.unit:
                raise InputError(
                    f"This area needs {NEEDS[self.unit]}. Give --min-size in pixels, such as 20."
                )
            area = ground.pixel or min(ground.areas(each).min() for each in grid.windows(grid.width, STRIP))
        # Rounding must not turn exactly 50 pixels into 51.
        return max(math.ceil(round(min(self.amount / area, grid.width * grid.height + 1), 6)), 1)
