"""What a page calls its inputs. A file's name may be a patient's, so images go by number unless the user asks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path

from posteriori.data.dataset import Dataset
from posteriori.errors import counted
from posteriori.io.formats import file_name
from posteriori.io.raster.bands import PLACE_NAME, SENSOR_NAME
from posteriori.model import Features, Model
from posteriori.report.verdict import image_label

SPECTRAL = re.compile(r"red|green|blue|gr[ae]y|nir|swir ?[12]?|nd.i|[\d.\- ]+[nµ]m", re.IGNORECASE)


class Names:
    """`images` are the names of a folder's images, in order, and `bands` those of the scene's and the model's."""

    def __init__(
        self, data: Dataset, images: Sequence[str], bands: Sequence[Sequence[str]] = (), *, shown: bool
    ) -> None:
        self._data, self._images, self._shown = data, images, shown or data.is_table
        # A band may be named after its file.
        self._bands = {
            name: f"band {place}"
            for names in (() if self._shown else bands)
            for place, name in enumerate(names, 1)
            if not any(each.fullmatch(name) for each in (SENSOR_NAME, PLACE_NAME, SPECTRAL))
        }

    def in_model(self, model: Model) -> Model:
        if not self._bands.keys() & set(model.bands.names):
            return model
        bands = Features(replace(band, name=self._bands.get(band.name, band.name)) for band in model.bands)
        return replace(model, features=bands.under(model.context))

    @property
    def title(self) -> str:
        if self._data.in_memory:
            return self._data.kind
        if not self._shown:
            return counted(len(self._images), "image") if self._images else ""
        first, *others = self._data.inputs
        return f"{file_name(first)} and {len(others)} more" if others else file_name(first)

    def image(self, number: int) -> str:
        """Counted from 1."""
        return image_label(number, self._images[number - 1] if self._shown else "")

    def in_texts(self, texts: Sequence[str]) -> list[str]:
        """Notes and warnings, with a number in place of each file's name that they quote."""
        if self._shown:
            return list(texts)
        inputs = () if self._data.in_memory else self._data.inputs
        paths = [fspath(each) for each in inputs if isinstance(each, str | PathLike)]
        stand_ins = dict(self._bands)
        for number, path in enumerate(paths, 1):
            label = "the folder" if self._data.is_folder else f"file {number}"
            stand_ins |= dict.fromkeys((path, str(Path(path)), file_name(path)), label)
        for number, name in enumerate(self._images, 1):
            stand_ins |= dict.fromkeys((name, str(Path(paths[0], name))), image_label(number))
        quoted = re.compile("'({})'".format("|".join(map(re.escape, stand_ins))))
        return [quoted.sub(lambda found: stand_ins.get(found[1], found[0]), text) for text in texts]
