"""What the cells of a column look like. The profiles of batches add up to that of the table."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from posteriori.io.table import dates, numerals
from posteriori.io.table.text import measurements

FEW_VALUES = 12  # so few may be labels, such as "<5" and "5-10"
GLANCE = 100  # cells, which mostly show the decimal mark
COMMA = re.compile(r"-?[0-9]*,[0-9]+")
SURELY_POINT = re.compile(rf"(?!{numerals.DOUBTFUL})-?[0-9]*\.[0-9]+")
CODE = re.compile("[A-Z]{1,3}|[a-f]")  # as in seat 12C or stage 3a


@dataclass
class Profile:
    """Counts of a column's cells.

    Attributes
    ----------
    kinds
        How many are a bare "number", a "measure" with a unit, a "bound" such as <5, a "date", a "time", a "truth"
        or a "word". Gaps are none of these.
    variety
        Of each kind, the most different cells in one batch. It is not counted where all are plain numbers.
    units
        Those of the measures.
    signs
        How many show what the notation is. "." and "," can only have that decimal mark, and "doubtful." and
        "doubtful," may have a thousands mark. "grouped" surely have one, "last zero" are as 1.300, "hundreds" as 787,
        and "beyond one" are bare and no shares. For dates, see `dates.signs`.
    """

    kinds: Counter[str] = field(default_factory=Counter)
    variety: Counter[str] = field(default_factory=Counter)
    units: Counter[str] = field(default_factory=Counter)
    signs: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, column: pl.Series) -> Profile:
        if column.dtype in (pl.Categorical, pl.Enum):
            return cls(Counter(word=column.count()))
        if column.dtype.is_temporal():
            clock = int((dates.from_typed(column) % 1 != 0).sum())
            return cls(Counter({dates.kind_of(column.dtype): column.count()}), signs=Counter(clock=clock))
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return cls._of_numbers(column.cast(pl.Float64))
        return cls._of_text(column.cast(pl.String))

    @classmethod
    def _of_numbers(cls, column: pl.Series) -> Profile:
        values = column.to_numpy()
        parts = values[:GLANCE], values
        fractions = any((some.round() < some).any() or (some.round() > some).any() for some in parts)
        signs = {".": int(fractions), "beyond one": int(any((np.abs(some) > 1).any() for some in parts))}
        return cls(
            Counter(number=len(values) - int(np.count_nonzero(np.isnan(values)))), signs=Counter(signs)
        )

    @classmethod
    def _of_text(cls, column: pl.Series) -> Profile:
        values, glance = column.cast(pl.Float64, strict=False), column.head(GLANCE).to_list()
        if any(cell and COMMA.fullmatch(cell) for cell in glance):  # the rarer forms take far longer
            values = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        profile, digits = cls._of_numbers(values), column
        del profile.signs["."]
        if values.null_count() > column.null_count():
            digits = column.filter(values.is_not_nan())
            profile.variety["number"] = digits.n_unique()
            digits = pl.concat([digits, profile._count(column.filter(values.is_null()))])
        profile.signs.update(_marks(digits))
        return profile

    def _count(self, others: pl.Series) -> pl.Series:
        """Count the cells that are no plain numbers, and give the digits of those that hold a number."""
        found = others.rename("cell").value_counts()
        found = found.with_columns(measurements(found["cell"])).drop_nulls()
        cells, digits = found["cell"], pl.Series(dtype=pl.String)
        truths = cells.str.to_lowercase().is_in(list(numerals.TRUTH))
        kind = pl.when(truths).then(pl.lit("truth")).otherwise(pl.lit("word"))
        if cells.str.contains("[0-9]").any():
            found = found.hstack(numerals.split(cells))
            kind = (
                pl.when(dates.are_dates(cells)).then(pl.lit("date"))
                .when(pl.col("digits").is_not_null() & pl.col("unit").is_null()).then(pl.lit("number"))
                .when(pl.col("digits").is_not_null()).then(pl.lit("measure"))
                .when(dates.are_times(cells)).then(pl.lit("time"))
                .when(cells.str.contains(numerals.BOUND)).then(pl.lit("bound"))
                .otherwise(kind)
            )  # fmt: skip
        for own in found.with_columns(kind=kind).partition_by("kind") if len(found) else ():
            name = own["kind"][0]
            self.kinds[name] += int(own["count"].sum())
            self.variety[name] += len(own)
            if name == "date":
                self.signs.update(dates.signs(own["cell"]))
            elif name in ("number", "measure"):
                self.units.update(dict(own.drop_nulls("unit").group_by("unit").agg(pl.sum("count")).rows()))
                digits = pl.concat([digits, own["digits"]])
        return digits

    def __add__(self, other: Profile) -> Profile:
        kinds, units, signs = self.kinds + other.kinds, self.units + other.units, self.signs + other.signs
        return Profile(kinds, self.variety | other.variety, units, signs)

    @property
    def known(self) -> int:
        return self.kinds.total()

    @property
    def kind(self) -> str:
        """Whether the column holds a "number", "date", "time" or "text". Cells of another kind are mistakes."""
        kinds = self.kinds
        if kinds["number"] + kinds["truth"] == self.known:
            return "number"
        for kind in "number", "date", "time":
            if 2 * kinds[kind] >= self.known:
                return kind
        if self.units and all(map(CODE.fullmatch, self.units)):
            return "number" if len(self.units) == 1 and kinds["measure"] == self.known else "text"
        if len(self.units) == 1 and kinds["number"] + kinds["measure"] >= 0.9 * self.known:
            return "number"
        # Most cells may say "not measured". Then the variety of the others tells numbers from labels.
        variety = {kind: self.variety[kind] for kind in ("date", "time")}
        variety["number"] = sum(self.variety[each] for each in ("number", "measure", "bound"))
        kind = max(variety, key=variety.__getitem__)
        return kind if variety[kind] > FEW_VALUES and 2 * variety[kind] >= self.variety.total() else "text"


def _marks(digits: pl.Series) -> dict[str, int]:
    """The signs of the decimal mark among some numbers."""
    glance = digits.head(GLANCE).to_list()
    if any(cell and SURELY_POINT.fullmatch(cell) for cell in glance):
        if not digits.str.contains(",", literal=True).any():
            return {".": min(len(digits), GLANCE)}
    elif not (len(digits) and digits.str.contains("[.,]").any()):
        return {}
    if not any((signs := numerals.decimal_marks(digits.head(GLANCE))).values()):
        signs = numerals.decimal_marks(digits)
    doubtful = digits.filter(digits.str.contains(numerals.DOUBTFUL))
    signs |= {f"doubtful{mark}": int(doubtful.str.contains(mark, literal=True).sum()) for mark in ".,"}
    signs["grouped"] = int(digits.str.contains("[.,].*[.,]").sum())
    signs["last zero"] = int(doubtful.str.ends_with("0").sum())
    signs["hundreds"] = int(digits.str.contains("^[-+]?[1-9][0-9]{1,2}$").sum())
    return signs
