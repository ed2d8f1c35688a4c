"""A block: the cases that are read, scored and written together."""

from typing import Any, NamedTuple

import numpy as np

Crop = tuple[slice, slice]


class Block(NamedTuple):
    """Some rows of a table, or a window of an image with a halo of neighbours around it.

    Attributes
    ----------
    rows
        A row for each case and a column for each feature. Pixels come in reading order.
    valid
        Which cases are not nodata, if some are.
    shape
        The height and width of the pixels. None where cases have no neighbours.
    inner
        Where the window lies within its halo, if it has one.
    chosen
        The places in the window of the cases that are wanted, if not all are.
    medians
        Each band's median over the whole image, if the context needs them.
    priors
        In place of the model's: a row for each class and a column for each case.
    unseen
        For each column of a table, how many cells held a category that training never saw.
    place
        As it was read: the row and column of its first pixel in the image, and the image's height and width.
    """

    rows: Any
    valid: np.ndarray | None = None
    shape: tuple[int, int] | None = None
    inner: Crop | None = None
    chosen: np.ndarray | slice | None = None
    medians: np.ndarray | None = None
    priors: np.ndarray | None = None
    unseen: dict[str, int] | None = None
    place: tuple[int, int, int, int] | None = None

    @property
    def planes(self) -> np.ndarray:
        """The pixels as bands × rows × columns."""
        return self.as_planes(self.rows.T)

    @property
    def valid_rows(self) -> Any:
        return self.rows if self.valid is None else self.rows[self.valid]

    def as_planes(self, layers: np.ndarray) -> np.ndarray:
        """An array whose last axis runs over the pixels, with rows and columns in place of that axis."""
        assert self.shape is not None
        return layers.reshape(*layers.shape[:-1], *self.shape)

    def without(self, hidden: np.ndarray | None) -> Block:
        """The block with more of its cases as nodata."""
        if hidden is None or not hidden.any():
            return self
        shown = ~hidden.ravel()
        return self._replace(valid=shown if self.valid is None else self.valid & shown)

    def around(self, halo: int) -> tuple[Crop, Crop]:
        """The window with as much of a halo as there is, and where the window lies within that."""
        assert self.shape is not None
        whole = slice(0, self.shape[0]), slice(0, self.shape[1])
        return widen(self.inner or whole, halo, self.shape)

    def in_window(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each pixel, those that are not of the halo."""
        return values if self.inner is None else self.as_planes(values)[self.inner].ravel()

    def of_chosen(self, layers: np.ndarray) -> np.ndarray:
        """Of layers that run over the window, the chosen cases."""
        return layers if self.chosen is None else layers[:, self.chosen]

    def cropped(self, halo: int) -> Block:
        """The block with a narrower halo."""
        if self.inner is None:
            return self
        kept, inner = self.around(halo)

        def crop(layers: np.ndarray) -> np.ndarray:
            return self.as_planes(layers)[..., *kept].reshape(*layers.shape[:-1], -1)

        return self._replace(
            rows=crop(self.rows.T).T,
            valid=None if self.valid is None else crop(self.valid),
            priors=None if self.priors is None else crop(self.priors),
            shape=(kept[0].stop - kept[0].start, kept[1].stop - kept[1].start),
            inner=inner if halo else None,
            place=None,
        )

    def near_chosen(self, halo: int) -> Block:
        """The block without the rows and columns of pixels that are beyond a halo from every chosen one."""
        if not isinstance(self.chosen, np.ndarray) or not len(self.chosen):
            return self
        assert self.shape is not None
        rows, columns = self.around(0)[0]
        places = np.add(np.divmod(self.chosen, columns.stop - columns.start), [[rows.start], [columns.start]])
        down, across = (_near(own, halo, length) for own, length in zip(places, self.shape, strict=True))
        if len(down) * len(across) > 0.8 * len(self.rows):  # not worth the copy
            return self
        kept = (down[:, None] * self.shape[1] + across).ravel()
        return self._replace(
            rows=self.rows.T[:, kept].T,
            valid=None if self.valid is None else self.valid[kept],
            priors=None if self.priors is None else self.priors[:, kept],
            shape=(len(down), len(across)),
            inner=None,
            chosen=np.searchsorted(down, places[0]) * len(across) + np.searchsorted(across, places[1]),
        )

    def cases(self) -> Block:
        """The wanted cases alone, without their neighbours."""
        block, chosen = self.cropped(0), self.chosen
        if chosen is None:
            return block
        rows = block.rows.iloc[chosen] if hasattr(block.rows, "iloc") else block.rows[chosen]
        priors = None if block.priors is None else block.priors[:, chosen]
        return Block(rows, None if block.valid is None else block.valid[chosen], priors=priors)


def _near(places: np.ndarray, halo: int, length: int) -> np.ndarray:
    """The positions along an axis that are within a halo of some places."""
    near = np.flatnonzero(np.bincount(places))[:, None] + np.arange(-halo, halo + 1)
    return np.unique(near.clip(0, length - 1))


def as_rows(planes: np.ndarray) -> np.ndarray:
    """Bands × rows × columns as a row for each pixel."""
    return planes.reshape(len(planes), -1).T


def widen(crop: Crop, halo: int, shape: tuple[int, ...]) -> tuple[Crop, Crop]:
    """A crop with a halo, as far as a shape allows, and where the crop lies within that."""
    outer, inner = [], []
    for span, length in zip(crop, shape, strict=True):
        start = max(span.start - halo, 0)
        outer.append(slice(start, min(span.stop + halo, length)))
        inner.append(slice(span.start - start, span.stop - start))
    return (outer[0], outer[1]), (inner[0], inner[1])
