"""A column of free text as counts of its words."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

# Chinese and Japanese have no spaces, so there each character is a word. So is a currency sign.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
WORD = rf"[{UNSPACED}\p{{Sc}}]|[\w--[{UNSPACED}]]+"
LEAST_TEXTS = 3  # different ones that hold a word. A rarer word teaches little, and may name someone
MOST_WORDS = 20_000  # of a column
MOST_COUNTED = 1_000_000  # words, past which the rarest so far are forgotten


def is_wordy(cells: pl.Series, least: int = 3) -> bool:
    """Whether some cells are phrases of at `least` so many words on average, rather than names or codes."""
    spaced = cells.drop_nulls().head(1000).str.count_matches(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
    return bool(len(spaced) and spaced.to_numpy().mean() >= least)


def _words(cells: pl.Series) -> pl.DataFrame:
    """Each "word" with its "row". A long number keeps only its shape, since it may be a telephone's."""
    lists = cells.fill_null("").str.to_lowercase().str.extract_all(WORD)
    found = lists.to_frame("word").with_row_index("row").explode("word").drop_nulls()
    word = pl.col("word")
    shape = pl.when(word.str.contains(r"\d{3}")).then(word.str.replace_all(r"\d", "#")).otherwise(word)
    return found.with_columns(shape.alias("word"))


def vocabulary(batches: Iterable[pl.Series]) -> list[str]:
    """The words that are in enough different texts, in alphabetical order."""
    held = pl.DataFrame(schema={"word": pl.String, "count": pl.Int64, "texts": pl.List(pl.UInt64)})
    for cells in batches:
        # Copies of one message count once, so each word keeps the hashes of a few of its texts.
        found = _words(cells)
        found = found.with_columns(texts=cells.hash().gather(found["row"]))
        own = found.group_by("word").agg(pl.len().cast(pl.Int64).alias("count"), _a_few(pl.col("texts")))
        both = pl.concat([held, own]).group_by("word")
        held = both.agg(pl.col("count").sum(), _a_few(pl.col("texts").explode()))
        held = _commonest(held, MOST_COUNTED) if len(held) > 2 * MOST_COUNTED else held
    common = held.filter(pl.col("texts").list.len() >= LEAST_TEXTS)
    return _commonest(common, MOST_WORDS)["word"].sort().to_list()


def _a_few(texts: pl.Expr) -> pl.Expr:
    return texts.unique().head(LEAST_TEXTS)


def _commonest(words: pl.DataFrame, most: int) -> pl.DataFrame:
    return words.sort("count", "word", descending=True).head(most)


def count_words(cells: pl.Series, words: pl.Series) -> Any:
    """A sparse matrix with a row for each cell and a column for each of the words. Other words are passed over."""
    from scipy import sparse

    found = _words(cells).join(words.to_frame("word").with_row_index("column"), on="word")
    places = found["row"].to_numpy(), found["column"].to_numpy()
    return sparse.csr_array((np.ones(len(found)), places), (len(cells), len(words)))
