"""Numbers as people type them: with thousands marks, a decimal comma, a unit or a currency."""

import polars as pl

OTHER_MARK = {".": ",", ",": "."}
TRUTH = {"false": 0.0, "true": 1.0, "0": 0.0, "1": 1.0}
SPACES = " \u00a0\u2009\u202f"
CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|Fr\.|Rs\.?|kr\.?"
SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}
UNIT = r"[%‰]|\p{L}*\p{Sc}|[°/]?\p{L}+[²³]?(?:[/·]\p{L}+[23²³]?)*\.?|c?m[23]|°"
WORDS = r"[\p{L}\p{Sc}%‰°/×][^()]{1,24}"  # may be a unit too, as "mm Hg" and "Mio. €" are
DIGITS = rf"[.,]?[0-9](?:[0-9.,'’{SPACES}]*[0-9])?[.,]?(?:[eE][-+]?[0-9]+)?"
# Accountants put a negative number in brackets, or its sign last.
QUANTITY = (
    rf"^(?<bracket>\()?(?<sign>[-+−–])?(?:(?<currency>{CURRENCY})\s*)?(?<inner>[-+−–])?"
    rf"(?<digits>{DIGITS})(?<last>-)?(?:\s*(?<unit>{UNIT})|\s+(?<words>{WORDS}))?\s*(?<closed>\))?$"
)
# Their other habits, each with its plain form.
HABITS = {
    r"([0-9][.,])[-–—]{1,2}([^-0-9]|$)": "${1}00${2}",  # 12,- has no cents
    rf"^({CURRENCY})\s*\(": "(${1}",  # $(84)
    rf"^({CURRENCY})\s*-$|^-\s*({CURRENCY})$": "${1}${2}0",  # $ - is nothing
}
GRADE = r"^[0-9]-$"  # or a negative number
ORDINAL = r"(?i)^[0-9]+(st|nd|rd|th)$"
BOUND = rf"^(?:[<>]=?|[≤≥])\s*[-−]?{DIGITS}\s*(?:{UNIT})?$"
DOUBTFUL = (
    r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1,300 and 1.300 are each a thousand to some, and one to others
)


def split(cells: pl.Series) -> pl.DataFrame:
    """The signed "digits" and the "unit" of each cell. The digits are null if it is no number.

    A unit is "wordy" if it is any words, which only the rest of the column can show to be one.
    """
    for habit, plainly in HABITS.items():
        cells = cells.str.replace(habit, plainly)
    parts, column = cells.str.extract_groups(QUANTITY).struct.unnest(), pl.col
    signs = pl.concat_str("bracket", "sign", "inner", "last", ignore_nulls=True)
    sound = (column("bracket").is_null() == column("closed").is_null()) & (signs.str.len_chars() <= 1)
    digits = pl.when(signs.is_in(["", "+"])).then("digits").otherwise("-" + column("digits"))
    singular = column("unit").str.replace(r"^(\p{Ll}{2,})s$", "$1")
    words = column("words").str.replace_all(r"\s+", " ")
    unit = pl.concat_str("currency", singular, words, separator=" ", ignore_nulls=True)
    return parts.select(
        digits=pl.when(sound & ~cells.str.contains(f"{GRADE}|{ORDINAL}")).then(digits),
        unit=unit.replace(SYMBOLS | {"": None}),
        wordy=words.is_not_null(),
    )


def unit_named(text: str) -> str:
    """A unit that stands alone, as in "[kg]", in the form that `split` gives it."""
    text = text.strip("()[] ")
    return split(pl.Series([f"1 {text}"]))["unit"][0] or text


def fits(digits: pl.Series, decimal: str) -> pl.Series:
    """Which are numbers under this decimal mark. Thousands come in threes, or in India in twos before those."""
    group = f"[{OTHER_MARK[decimal]}'’{SPACES}]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[1-9][0-9]?(,[0-9]{{2}})+,[0-9]{{3}}"
    return digits.str.contains(rf"^[-+]?({whole})([{decimal}][0-9]*)?([eE][-+]?[0-9]+)?$")


def decimal_marks(digits: pl.Series) -> dict[str, int]:
    """For the point and the comma, how many of some numbers can be read only with that as the decimal mark."""
    point, comma = fits(digits, "."), fits(digits, ",")
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def plain(cells: pl.Series, decimal: str) -> pl.Series:
    """The numbers that have nothing but digits and a decimal mark, as most do. Other cells are null."""
    if decimal == ",":
        cells = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def parse(digits: pl.Series, decimal: str) -> pl.Series:
    ungrouped = digits.str.replace_all(f"[{OTHER_MARK[decimal]}'’{SPACES}]", "")
    return plain(ungrouped, decimal).set(~fits(digits, decimal).fill_null(False), None)
