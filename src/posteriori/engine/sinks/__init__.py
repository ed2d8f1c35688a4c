"""Where classified blocks go."""

from dataclasses import dataclass

from posteriori.atomic import PathName
from posteriori.model.layers import LAYERS


@dataclass(frozen=True)
class WriteOptions:
    """As `classify` takes them. `paths` are those of the "map", and of any "overlay" and layers."""

    paths: dict[str, PathName]
    rejected_label: str | int | None = None
    novel_label: str | int | None = None
    measure: PathName | None = None
    format: str | None = None
    cog: bool = False
    skip_existing: bool = False
    overwrite: bool = False

    @property
    def layers(self) -> tuple[str, ...]:
        return tuple(name for name in self.paths if name in LAYERS)
