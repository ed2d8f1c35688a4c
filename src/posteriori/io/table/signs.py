"""What some cells show of the way in which their column is written."""

from dataclasses import dataclass


@dataclass
class Signs:
    """Counts of cells. Those of batches add up to that of the table.

    Attributes
    ----------
    point, comma
        Numbers that can only have this decimal mark.
    typed
        Fractions that a workbook holds as numbers, whose text therefore has a decimal point.
    doubtful_point, doubtful_comma
        Numbers such as 1.300 and 1,300, whose mark may be that of thousands.
    grouped, last_zero, hundreds
        Numbers such as 1,200.5, 1.300 and 787.
    large
        Bare numbers that are too large to be shares.
    slashed, day_first, month_first
        Dates between slashes or dashes, and those of them that show their order.
    clock, short_year, versions
        Dates with a time of day, with a year of two digits, and such as 1.2.10.
    seconds, of_day
        Times with seconds, and those that surely start with the hour, as 2:30 PM does.
    """

    point: int = 0
    comma: int = 0
    typed: int = 0
    doubtful_point: int = 0
    doubtful_comma: int = 0
    grouped: int = 0
    last_zero: int = 0
    hundreds: int = 0
    large: int = 0
    slashed: int = 0
    day_first: int = 0
    month_first: int = 0
    clock: int = 0
    short_year: int = 0
    versions: int = 0
    seconds: int = 0
    of_day: int = 0

    def __add__(self, other: Signs) -> Signs:
        return Signs(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @property
    def doubtful(self) -> list[str]:
        """The marks that may be those of thousands."""
        return [mark for mark, count in {".": self.doubtful_point, ",": self.doubtful_comma}.items() if count]
