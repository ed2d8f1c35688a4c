"""Where classified blocks go."""

from dataclasses import dataclass

from posteriori.atomic import PathName
from posteriori.data.options import Source
from posteriori.engine.sizes import MinSize
from posteriori.errors import InputError
from posteriori.io.formats import PARQUET, SEPARATORS, suffix
from posteriori.model.layers import LAYERS


@dataclass(frozen=True, kw_only=True)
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
    min_size: MinSize | None = None
    zones: Source = None
    objects: PathName | None = None

    def __post_init__(self) -> None:
        for flag, path in self.tables.items():
            if suffix(path) not in (*SEPARATORS, *PARQUET):
                raise InputError(f"{flag} writes a table. End its name in .csv, .tsv or .parquet.")

    @property
    def tables(self) -> dict[str, PathName]:
        """The tables of measurements that are wanted, by their flags."""
        every = {"--measure": self.measure, "--objects": self.objects}
        return {flag: path for flag, path in every.items() if path is not None}

    @property
    def layers(self) -> tuple[str, ...]:
        return tuple(name for name in self.paths if name in LAYERS)
