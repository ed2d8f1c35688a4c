"""A column of free text as counts of its words."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

# Some scripts have no spaces, so there each character is a word. So is a currency sign or an emoji.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = rf"[{UNSPACED}\p{{Sc}}\p{{So}}]|[\w--[{UNSPACED}]]+"
SAYS_TEXT = re.compile(
    r"(?i)text(?!ur)|message|comment|description|review|remark|(^|[\W_])(notes?|title)($|[\W_])"
)
LEAST_SOURCES = (
    3  # different texts or groups that hold a word. A rarer one teaches little, and may name someone
)
MOST_WORDS = 20_000  # of a column
MOST_COUNTED = 1_000_000  # words, past which the rarest so far are forgotten
MOST_PHRASES = 50  # different ones in a column, past which they are free text rather than categories
ENOUGH_TEXTS = 20  # to tell that most differ
AS_TEXT = "If it is free text, put the word 'text' in its name."


def is_free_text(name: str, cells: pl.Series) -> bool:
    """Whether many cells differ, and they are sentences or the column's name says that they are text."""
    different = cells.drop_nulls().unique()
    varied = cells.count() >= ENOUGH_TEXTS and 2 * len(different) > cells.count()
    if not (varied or len(different) > MOST_PHRASES):
        return False
    length = different.str.count_matches(rf"[{UNSPACED}]|[^\s{UNSPACED}]+").to_numpy().mean()
    capitals = different.str.count_matches(r"(^|\s)[\p{Lu}\d]").to_numpy().mean()
    like_names = length < 8 and capitals > 0.75 * length  # or addresses
    return bool(SAYS_TEXT.search(name) or (length >= 3 and not like_names))


def _words(cells: pl.Series) -> pl.DataFrame:
    """Each "word" with its "row". A long number keeps only its shape, since it may be a telephone's."""
    lists = cells.fill_null("").str.to_lowercase().str.extract_all(WORD)
    found = lists.to_frame("word").with_row_index("row").explode("word").drop_nulls()
    word = pl.col("word")
    shape = pl.when(word.str.contains(r"\d{5}")).then(word.str.replace_all(r"\d", "#")).otherwise(word)
    return found.with_columns(shape.alias("word"))


def vocabulary(batches: Iterable[tuple[pl.Series, pl.Series | None]]) -> list[str]:
    """The words that enough groups use or, without groups, enough different texts. In alphabetical order."""
    held = pl.DataFrame(schema={"word": pl.String, "count": pl.Int64, "sources": pl.List(pl.UInt64)})
    for cells, groups in batches:
        # Each word keeps the hashes of a few of its sources.
        found = _words(cells)
        sources = cells.str.to_lowercase().str.replace_all(r"\W", "") if groups is None else groups
        found = found.with_columns(sources=sources.hash().gather(found["row"]))
        own = found.group_by("word").agg(pl.len().cast(pl.Int64).alias("count"), _a_few(pl.col("sources")))
        both = pl.concat([held, own]).group_by("word")
        held = both.agg(pl.col("count").sum(), _a_few(pl.col("sources").explode()))
        held = _commonest(held, MOST_COUNTED) if len(held) > 2 * MOST_COUNTED else held
    common = held.filter(pl.col("sources").list.len() >= LEAST_SOURCES)
    return _commonest(common, MOST_WORDS)["word"].sort().to_list()


def _a_few(texts: pl.Expr) -> pl.Expr:
    return texts.unique().head(LEAST_SOURCES)


def _commonest(words: pl.DataFrame, most: int) -> pl.DataFrame:
    return words.sort("count", "word", descending=True).head(most)


def count_words(cells: pl.Series, words: pl.Series) -> Any:
    """A sparse matrix with a row for each cell and a column for each of the words. Other words are passed over."""
    from scipy import sparse

    found = _words(cells).join(words.to_frame("word").with_row_index("column"), on="word")
    places = found["row"].to_numpy(), found["column"].to_numpy()
    return sparse.csr_array((np.ones(len(found)), places), (len(cells), len(words)))
