"""Dates as days since 1970, and times as hours, from their ISO, American, British and German spellings."""

import re

import polars as pl

from posteriori.io.table.signs import Signs

MONTHS = [
    "jan january januar jän jänner",
    "feb february februar",
    "mar march mär märz mrz",
    "apr april",
    "may mai",
    "jun june juni",
    "jul july juli",
    "aug august",
    "sep sept september",
    "oct october okt oktober",
    "nov november",
    "dec december dez dezember",
]
MONTH_NUMBERS = {name: str(k) for k, names in enumerate(MONTHS, 1) for name in names.split()}
MONTH = "|".join(MONTH_NUMBERS)
WEEKDAY = r"(?:(?:mo|tu|we|th|fr|sa|su|di|mi|do|so)[a-z]*\.?,?\s+)?"
SHORT, YEAR, FULL_YEAR = "[0-3]?[0-9]", "[12][0-9]{3}|[0-9]{2}", "[12][0-9]{3}"
CLOCK = (
    r"(?<hour>[0-9]{1,5}):(?<minute>[0-5][0-9])(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))?"
    r"\s*(?:(?<half>[ap])\.?m\.?|uhr)?\s*(?:z|utc|gmt)?(?:(?<zone>[-+][0-9]{2}):?(?<zone_minute>[0-9]{2})?)?"
)
# Between slashes or dashes, the day may come first or second. Between points it comes first.
SLASHED = rf"(?<day>{SHORT})[-/](?<month>{SHORT})[-/](?<year>{YEAR})"
SPELLINGS = [
    rf"(?<year>{FULL_YEAR})[-/.](?<month>{SHORT}|{MONTH})[-/.](?<day>{SHORT})",
    SLASHED,
    rf"(?<day>{SHORT})\. ?(?<month>{SHORT})\. ?(?<year>{YEAR})",
    rf"(?<day>{SHORT})(?:st|nd|rd|th|\.)?[-/ ]?(?<month>{MONTH})[.,]?[-/ ]?(?<year>{YEAR})",
    rf"(?<month>{MONTH})\.?[- ](?<day>{SHORT})(?:st|nd|rd|th)?,?[- ](?<year>{YEAR})",
    rf"(?<year>{FULL_YEAR})-(?<month>0[1-9]|1[0-2])(?<day>)",
    rf"(?<month>{MONTH}|0[1-9]|1[0-2])\.?[-/ ](?<year>{FULL_YEAR})(?<day>)",
    r"(?<month>0?[1-9]|1[0-2])[./](?<year>(?:19|20)[0-9]{2})(?<day>)",
    rf"(?<month>{MONTH})(?:-| ?['’])(?<year>[0-9]{{2}})(?<day>)",
]
DATE = re.sub(r"\(\?<\w+>", "(?:", "|".join(SPELLINGS))
MOMENT = rf"^{WEEKDAY}(?<date>{DATE})(?:(?:t|,?\s+(?:at |um )?){CLOCK})?$"
SPAN = r"(^|\s)[0-9]{1,2}:[0-9]{2}-[0-9]"  # 06:00-14:00 is a shift, and has no zone
VERSION = r"^([1-9]|1[0-2])\.[1-9][0-9]?\.[0-9]{2}$"
POINTED_MONTH = r"^(0?[1-9]|1[0-2])\.(19|20)[0-9]{2}$"
PARTIAL = re.compile(rf"(?i)({MONTH})\.? ?{SHORT}|{SHORT}\.?[- ]?({MONTH})\.?")  # with a day, or with a year
TWO_PARTS = r"^[0-5]?[0-9]:[0-5][0-9]$"  # hours and minutes, or minutes and seconds
LAST_SHORT_YEAR = 49  # is 2049, and 50 is 1950
DAY, HOUR = 86_400e6, 3600e6  # in microseconds


def are_dates(cells: pl.Series) -> pl.Series:
    return _lowered(cells).str.contains(MOMENT)


def are_times(cells: pl.Series) -> pl.Series:
    return _lowered(cells).str.contains(f"^{CLOCK}$")


def are_pointed_months(cells: pl.Series) -> bool:
    """Whether all are such as 11.2023. Rates such as 1.2023 and 1.1998 would all be of one month."""
    if not cells.head(100).str.contains(POINTED_MONTH).all():  # which spares nearly all columns the rest
        return False
    return bool(cells.str.contains(POINTED_MONTH).all()) and cells.drop_nulls().str.head(-5).n_unique() > 1


def signs_of_dates(cells: pl.Series) -> Signs:
    parts = _split(cells)
    first, second = pl.col("day").cast(int), pl.col("month").cast(int)
    slashed = parts["date"].str.extract_groups(f"^{SLASHED}$").struct.unnest()
    order = slashed.select(day_first=first > 12, month_first=second > 12, slashed=first.is_not_null())
    return Signs(
        **order.sum().row(0, named=True),
        clock=int((parts.select(_hours()).to_series() != 0).sum()),
        short_year=int((~parts["date"].str.contains("[0-9]{4}")).sum()),
    )


def signs_of_times(cells: pl.Series) -> Signs:
    return Signs(
        seconds=int(cells.str.contains(":.*:").sum()), of_day=int(cells.str.contains("[A-Za-z]").sum())
    )


def days(cells: pl.Series, day_first: bool) -> pl.Series:
    """Null for what is no date. A time with a zone is brought to UTC."""
    parts = _split(cells)
    dates = parts["date"].drop_nulls().unique()  # far fewer than the cells, where those have times
    found = pl.Series([None] * len(dates), dtype=pl.Float64)
    for spelling in SPELLINGS:
        if not found.has_nulls():
            break
        fields = dates.str.extract_groups(f"^{spelling}$").struct.unnest()
        if spelling == SLASHED and not day_first:
            fields = fields.rename({"day": "month", "month": "day"})
        found = found.fill_null(fields.select(_day_number()).to_series())
    whole = pl.col("date").replace_strict(dates, found, default=None, return_dtype=pl.Float64)
    return parts.select(whole + _hours().fill_null(0) / 24).to_series()


def hours(cells: pl.Series) -> pl.Series:
    """Null for what is no time of day or duration."""
    return _lowered(cells).str.extract_groups(f"^{CLOCK}$").struct.unnest().select(_hours()).to_series()


def kind_of(dtype: pl.DataType) -> str:
    """Whether a temporal type holds a "date" or a "time"."""
    return "date" if dtype in (pl.Date, pl.Datetime) else "time"


def from_typed(column: pl.Series) -> pl.Series:
    if kind_of(column.dtype) == "date":
        return column.dt.epoch("us") / DAY
    return (
        column.cast(pl.Duration("ns") if column.dtype == pl.Time else column.dtype).dt.total_microseconds()
        / HOUR
    )


def as_clock(durations: pl.Series) -> pl.Series:
    """Durations as text, such as 36:00:00."""
    seconds = pl.lit(durations).dt.total_milliseconds() / 1000
    hour, minute = (seconds // 3600).cast(int), (seconds // 60 % 60).cast(int)
    second = (seconds % 60).round(3).cast(str).str.strip_suffix(".0").str.replace(r"^([0-9])\b", "0$1")
    return pl.select(pl.format("{}:{}:{}", hour, minute.cast(str).str.zfill(2), second)).to_series()


def _lowered(cells: pl.Series) -> pl.Series:
    """In lower case, and empty where they are spans of time."""
    return cells.str.to_lowercase().set(cells.str.contains(SPAN).fill_null(False), "")


def _split(cells: pl.Series) -> pl.DataFrame:
    return _lowered(cells).str.extract_groups(MOMENT).struct.unnest()


def _day_number() -> pl.Expr:
    year = pl.col("year").cast(int)
    year += pl.when(year <= LAST_SHORT_YEAR).then(2000).when(year < 100).then(1900).otherwise(0)
    iso = pl.format("{}-{}-{}", year, pl.col("month").replace(MONTH_NUMBERS), pl.col("day").replace("", "1"))
    return iso.str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64)


def _hours() -> pl.Expr:
    hour, minute, zone = (pl.col(name).cast(float) for name in ("hour", "minute", "zone"))
    second = pl.col("second").str.replace(",", ".").cast(float).fill_null(0)
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    west = pl.col("zone").str.starts_with("-")
    offset = zone + (1 - 2 * west.cast(int)) * pl.col("zone_minute").cast(float).fill_null(0) / 60
    return hour + minute / 60 + second / 3600 - offset.fill_null(0)
