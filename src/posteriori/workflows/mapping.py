"""What is done to each window of a scene: read, score, decide."""

import numpy as np
from rasterio.windows import Window

from posteriori.io.prior_rasters import PriorRaster
from posteriori.io.scenes import Scene
from posteriori.model import Model
from posteriori.model.context import View
from posteriori.model.smoothing import decide_view
from posteriori.workflows.results import layers
from posteriori.workflows.views import Viewer

CONTEXT_SIDE = 512


class Mapping:
    """Gives a window's "map", the "counts" of its outcomes with nodata last, and any extra layers.

    Args:
        extras: Any of "probabilities", "confidence" and "risk".
    """

    def __init__(
        self,
        model: Model,
        scene: Scene,
        extras: tuple[str, ...] = (),
        keep_gaps: bool = False,
        priors: PriorRaster | None = None,
    ) -> None:
        self.model, self.scene, self.extras, self._priors = model, scene, extras, priors
        self._viewer = Viewer(scene, model.context, keep_gaps)

    def windows(self, size: int | None = None) -> list[Window]:
        """Square ones where there is a margin, which would dwarf a strip."""
        return self.scene.windows(CONTEXT_SIDE if size is None and self.model.context.margin else size)

    def __call__(self, window: Window) -> dict[str, np.ndarray]:
        view = self._viewer(window)
        priors = None if self._priors is None else self._priors.read(self._viewer.extent(window))
        return map_view(self.model, view, self.extras, priors)


def map_view(
    model: Model, view: View, extras: tuple[str, ...] = (), priors: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    codes = model.classes.codes
    if priors is not None:
        known = (priors[model.totals > 0].sum(axis=0) > 0).reshape(view.values.shape[1:])
        view = view._replace(valid=known if view.valid is None else known & view.valid)
    dtype, valid = np.float32 if extras else None, view.inner_valid
    if valid is not None and not valid.any() and not extras:  # as in a scene's corners
        counts = np.r_[np.zeros(len(codes.outcomes), int), len(valid)]
        return {"map": np.full(len(valid), codes.nodata, codes.classes.dtype), "counts": counts}
    labels, posteriors, _ = decide_view(model, view, codes.outcomes, priors=priors, probabilities=dtype)
    if valid is not None:
        labels[~valid] = codes.nodata
    values = [*codes.outcomes, codes.nodata]
    result = {"map": labels, "counts": np.array([np.count_nonzero(labels == value) for value in values])}
    if posteriors is not None and valid is not None:
        posteriors[:, ~valid] = np.nan
    return result | {kind: layers(model, kind, posteriors) for kind in extras}  # type: ignore[arg-type]
