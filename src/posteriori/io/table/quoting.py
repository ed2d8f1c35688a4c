"""Where the rows and cells of delimited text lie, found without splitting it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

QUOTE, NEWLINE, RETURN = b'"\n\r'


@dataclass
class Layout:
    """The bytes of some whole lines, and the places of their quotes."""

    codes: np.ndarray
    quotes: np.ndarray
    separator: int

    @classmethod
    def of(cls, content: bytes, separator: str) -> Layout | None:
        """None unless lines end in a newline, quotes enclose whole cells, and any spaces between cells are single."""
        if b"\r" in content and content.count(b"\r") != content.count(b"\r\n"):
            return None
        if separator == " " and (
            content[:1] == b" " or any(each in content for each in (b"  ", b"\n ", b" \n", b" \r"))
        ):
            return None
        codes, mark = np.frombuffer(content, np.uint8), ord(separator)
        quotes = np.flatnonzero(codes == QUOTE) if b'"' in content else np.empty(0, np.intp)
        # A doubled quote closes the cell and opens it again. At either end of the text, a quote is its own neighbour.
        beside = codes.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
        sound = (beside == mark) | (beside == NEWLINE) | (beside == RETURN) | (beside == QUOTE)
        return cls(codes, quotes, mark) if len(quotes) % 2 == 0 and sound.all() else None

    @cached_property
    def lines(self) -> int:
        return int(np.count_nonzero(self.codes[:-1] == NEWLINE)) + 1

    def starts(self, rows: int) -> np.ndarray:
        """The line on which each row starts, from 1. If a parser found as many `rows` as lines, no cell has two."""
        if rows == self.lines:
            return np.arange(1, rows + 1)
        return np.r_[1, 2 + np.flatnonzero(self._unquoted(np.flatnonzero(self.codes[:-1] == NEWLINE)))]

    @property
    def separators(self) -> int:
        """How many stand between cells."""
        marks = self.codes == self.separator
        return int(np.count_nonzero(self._unquoted(np.flatnonzero(marks)) if len(self.quotes) else marks))

    def _unquoted(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.quotes, places) % 2 == 0
