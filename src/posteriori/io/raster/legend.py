"""What the values of a map mean. Maps that are written here carry it in a tag."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self
from xml.etree.ElementTree import Element, ElementTree, SubElement

from posteriori.errors import InputError
from posteriori.model import NO_CLASS, Classes
from posteriori.model.classes import DECISION_PALETTE

TAG = "POSTERIORI_LEGEND"
SPECIAL_COLORS = {"rejected": "#bbbbbb", "novel": "#000000"}
INTEGER, REAL, STRING = 0, 1, 2  # GDAL's types of field in a raster attribute table
USAGES = {
    "Value": 5,
    "Class": 2,
    "Red": 6,
    "Green": 7,
    "Blue": 8,
    "Alpha": 9,
}  # and its codes for their meanings


class Legend(NamedTuple):
    names: dict[int, str]
    colors: dict[int, str]
    special: dict[str, int]  # the values that are no class: other decisions, then rejected and novel

    @classmethod
    def of(cls, classes: Classes) -> Self:
        return cls.with_values(classes, classes.codes.outcomes.tolist())

    @classmethod
    def with_values(cls, classes: Classes, values: Sequence[int]) -> Self:
        """For a map that has these values for the `outcomes` of some classes."""
        count = len(classes)
        names = dict(zip(values[:count], classes.names, strict=True))
        colors = dict(zip(values[: -len(NO_CLASS)], classes.colors + classes.decision_colors, strict=True))
        return cls(names, colors, dict(zip(classes.outcomes[count:-1], values[count:-1], strict=True)))

    @classmethod
    def from_tags(cls, tags: Mapping[str, str], path: object = "the map") -> Self:
        """An empty legend, unless the tags hold one."""
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            record = json.loads(tags.get(TAG, "{}"))
            names = {int(id_): name for id_, name in record.get("names", {}).items()}
            colors = {int(id_): color for id_, color in record.get("colors", {}).items()}
            special = record.get("special", {})
            "".join([*names.values(), *special]).encode()  # which fails unless all are text
            whole = all(type(value) is int and abs(value) < 2**63 for value in [*names, *special.values()])
            if whole and all(re.fullmatch("#[0-9a-f]{6}", color) for color in colors.values()):
                return cls(names, colors, special)
        raise InputError(f"The legend in '{path}' is damaged. Make the map again, or remove its tag {TAG}.")

    def tags(self) -> dict[str, str]:
        return {TAG: json.dumps(self._asdict())}

    @property
    def decisions(self) -> list[str]:
        return [name for name in self.special if name not in NO_CLASS]

    def with_special(self) -> Legend:
        """With names and colours for the values that are no class too."""
        names = {value: name for name, value in self.special.items()}
        colors = {value: SPECIAL_COLORS.get(name, DECISION_PALETTE[0]) for value, name in names.items()}
        return Legend(self.names | names, colors | self.colors, self.special)


def write_sidecar(map_path: Path, legend: Legend) -> None:
    """Category names and a raster attribute table, in the file beside a map from which GDAL reads them."""
    names, colors, _ = legend.with_special()
    root = Element("PAMDataset")
    band = SubElement(root, "PAMRasterBand", band="1")
    if min(names) >= 0 and max(names) < 2**16:  # the list has an entry for every value from 0
        categories = SubElement(band, "CategoryNames")
        for value in range(max(names) + 1):
            SubElement(categories, "Category").text = names.get(value, "")
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    types = {"Value": INTEGER if max(map(abs, names)) < 2**31 else REAL, "Class": STRING}
    for index, (name, usage) in enumerate(USAGES.items()):
        field = SubElement(table, "FieldDefn", index=str(index))
        for tag, text in ("Name", name), ("Type", types.get(name, INTEGER)), ("Usage", usage):
            SubElement(field, tag).text = str(text)
    for index, value in enumerate(sorted(names)):
        row = SubElement(table, "Row", index=str(index))
        for cell in value, names[value], *bytes.fromhex(colors[value][1:]), 255:
            SubElement(row, "F").text = str(cell)
    ElementTree(root).write(f"{map_path}.aux.xml", encoding="utf-8", xml_declaration=False)
