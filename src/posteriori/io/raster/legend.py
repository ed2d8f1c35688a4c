"""What the values of a map mean. Maps that are written here carry it in a tag."""

import json
from collections.abc import Mapping
from typing import NamedTuple, Self

from posteriori.model import Classes

TAG = "POSTERIORI_LEGEND"
SPECIAL_COLORS = {"rejected": "#bbbbbb", "novel": "#000000"}


class Legend(NamedTuple):
    names: dict[int, str]
    colors: dict[int, str]
    special: dict[str, int]  # the values of rejected and novel pixels

    @classmethod
    def of(cls, classes: Classes) -> Self:
        names = dict(zip(classes.ids, classes.names, strict=True))
        colors = dict(zip(classes.ids, classes.colors, strict=True))
        return cls(names, colors, {"rejected": classes.codes.rejected, "novel": classes.codes.novel})

    @classmethod
    def from_tags(cls, tags: Mapping[str, str]) -> Self:
        """An empty legend, unless the tags hold one."""
        record = json.loads(tags.get(TAG, "{}"))
        names = {int(id_): name for id_, name in record.get("names", {}).items()}
        colors = {int(id_): color for id_, color in record.get("colors", {}).items()}
        return cls(names, colors, record.get("special", {}))

    def tags(self) -> dict[str, str]:
        return {TAG: json.dumps(self._asdict())}

    def with_special(self) -> "Legend":
        """With names and colours for rejected and novel pixels too."""
        names = {value: name for name, value in self.special.items()}
        colors = {value: SPECIAL_COLORS[name] for value, name in names.items()}
        return Legend(self.names | names, self.colors | colors, self.special)
