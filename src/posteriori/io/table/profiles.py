"""What the cells of a column look like. The profiles of batches add up to that of the table."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from posteriori.io.table import dates, numerals
from posteriori.io.table.signs import Signs
from posteriori.io.table.text import measurements

FEW_VALUES = 12  # so few may be labels, such as "<5" and "5-10"
GLANCE = 100  # cells, which mostly show the decimal mark
LARGEST_SHARE = 10  # a spreadsheet holds 105% as 1.05, but hardly ever 1,000% as 10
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
        What they show of the notation.
    """

    kinds: Counter[str] = field(default_factory=Counter)
    variety: Counter[str] = field(default_factory=Counter)
    units: Counter[str] = field(default_factory=Counter)
    signs: Signs = field(default_factory=Signs)

    @classmethod
    def of(cls, column: pl.Series) -> Profile:
        if column.dtype in (pl.Categorical, pl.Enum):
            return cls(Counter(word=column.count()))
        if column.dtype.is_temporal():
            signs = Signs(clock=int((dates.from_typed(column) % 1 != 0).sum()), of_day=column.count())
            return cls(Counter({dates.kind_of(column.dtype): column.count()}), signs=signs)
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return cls._of_numbers(column.cast(pl.Float64))
        return cls._of_text(column.cast(pl.String))

    @classmethod
    def _of_numbers(cls, column: pl.Series) -> Profile:
        values = column.to_numpy()
        parts = values[:GLANCE], values
        fractions = any((some.round() < some).any() or (some.round() > some).any() for some in parts)
        large = any((np.abs(some) > LARGEST_SHARE).any() for some in parts)
        known = len(values) - int(np.count_nonzero(np.isnan(values)))
        return cls(Counter(number=known), signs=Signs(point=int(fractions), large=int(large)))

    @classmethod
    def _of_text(cls, column: pl.Series) -> Profile:
        values, glance = column.cast(pl.Float64, strict=False), column.head(GLANCE).to_list()
        if any(cell and COMMA.fullmatch(cell) for cell in glance):  # the rarer forms take far longer
            values = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        profile, digits = cls._of_numbers(values), column
        profile.signs.point = 0
        if values.null_count() > column.null_count():
            digits = column.filter(values.is_not_nan())
            profile.variety["number"] = digits.n_unique()
            digits = pl.concat([digits, profile._count(column.filter(values.is_null()))])
        profile.signs += _marks(digits)
        if dates.are_pointed_months(digits):
            profile.kinds["date"] += profile.kinds.pop("number", 0)
        return profile

    def _count(self, others: pl.Series) -> pl.Series:
        """Count the cells that are no plain numbers, and give the digits of those that hold a number."""
        found = others.rename("cell").value_counts()
        found = found.with_columns(measurements(found["cell"])).drop_nulls()
        cells, digits = found["cell"], pl.Series(dtype=pl.String)
        truths = cells.str.to_lowercase().is_in(list(numerals.TRUTH))
        kind = pl.when(truths).then(pl.lit("truth")).otherwise(pl.lit("word"))
        if cells.str.contains("[0-9]").any():
            found = found.hstack(_quantities(cells))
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
                self.signs += dates.signs_of_dates(own["cell"])
                self.signs.versions += int(own.filter(own["cell"].str.contains(dates.VERSION))["count"].sum())
            elif name == "time":
                self.signs += dates.signs_of_times(own["cell"])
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
        if self.signs.versions == kinds["date"] > kinds["number"]:
            return "text"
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


def _quantities(cells: pl.Series) -> pl.DataFrame:
    """Some different cells, split. Words are a unit only if the same ones follow most of the numbers."""
    parts = numerals.split(cells)
    most = parts.filter("wordy")["unit"].unique_counts().to_numpy().max(initial=0)
    if most > 1 and 2 * most >= len(cells):
        return parts
    return parts.with_columns(pl.when(~pl.col("wordy")).then("digits"))


def _marks(digits: pl.Series) -> Signs:
    """The signs of the decimal mark among some numbers."""
    glance = digits.head(GLANCE).to_list()
    if any(cell and SURELY_POINT.fullmatch(cell) for cell in glance):
        if not digits.str.contains(",", literal=True).any():
            return Signs(point=min(len(digits), GLANCE))
    elif not (len(digits) and digits.str.contains("[.,]").any()):
        return Signs()
    if not any((marks := numerals.decimal_marks(digits.head(GLANCE))).values()):
        marks = numerals.decimal_marks(digits)
    doubtful = digits.filter(digits.str.contains(numerals.DOUBTFUL))
    return Signs(
        point=marks["."],
        comma=marks[","],
        doubtful_point=int(doubtful.str.contains(".", literal=True).sum()),
        doubtful_comma=int(doubtful.str.contains(",", literal=True).sum()),
        grouped=int(digits.str.contains("[.,].*[.,]").sum()),
        last_zero=int(doubtful.str.ends_with("0").sum()),
        hundreds=int(digits.str.contains("^[-+]?[1-9][0-9]{1,2}$").sum()),
    )
