"""Cells as text: without stray spaces, and null where they are missing."""

import polars as pl

# A spreadsheet's errors, as Excel writes them in English and German.
ERRORS = "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error! #nv #wert! #bezug! #zahl!"
MISSING = ["", "na", "n/a", "nan", "null", "?", *ERRORS.split()]
# Among numbers and dates these are gaps too. Among categories, "-" may be the opposite of "+".
DASHES = ["-", "--", "---", "–", "—", "−", ".", "..", "...", "…", "n.a.", "<na>", "nat", r"\n"]
NA = ["NA", "Na"]  # missing, unless the column's other cells show them to be codes
FORMULA = r"[=@\t\r]|[-+].*[^\d.]"  # how a cell starts that a spreadsheet would run


def guarded(column: pl.Series) -> pl.Series:
    """Text that a spreadsheet will not run. `bare` takes the guard off again."""
    return column.str.replace(f"(?s)^({FORMULA})", "'$1")


def bare(column: pl.Series) -> pl.Series:
    """Cells without the spaces around them or the guard, and with accents in one form."""
    return column.str.strip_chars().str.normalize("NFC").str.replace(f"(?s)^'({FORMULA})", "$1")


def cleaned(column: pl.Series, gaps: list[str] = MISSING) -> pl.Series:
    column = bare(column)
    return column.set(column.str.to_lowercase().is_in(gaps).fill_null(False), None)


def measurements(column: pl.Series) -> pl.Series:
    """The cleaned cells of a column that holds numbers or dates."""
    return cleaned(column, MISSING + DASHES)
