"""What the product raises and warns with, and the wording that its messages share."""

import difflib
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

# `Path` halves an address's slashes. A query ends before the punctuation that a message puts after it.
ADDRESS = re.compile(
    r"""(https?:/+)(?:[^/\s]*@)?([^?\s]*)(?:\?\S*?(?=['"]?[.,:;)]*(?:\s|$)))?""", re.IGNORECASE
)


def public(text: object) -> str:
    """The text, with no password or query in any address: those may be credentials."""
    return ADDRESS.sub(r"\1\2", str(text))


class InputError(ValueError):
    """A mistake that the user can mend. The message gives the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(public(message))


class PosterioriWarning(UserWarning):
    """Something that the user should know, though the work goes on."""


def warn(message: str) -> None:
    warnings.warn(public(message), PosterioriWarning, stacklevel=3)


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote some names for a sentence."""
    quoted = [f"'{name}'" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def plural(noun: str) -> str:
    return noun + ("es" if noun.endswith(("s", "ch")) else "s")


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun if number == 1 else plural(noun)}"


def unknown(what: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a name that is not among the known ones, with the nearest match."""
    names = {str(each).casefold(): str(each) for each in known}
    near = difflib.get_close_matches(str(name).casefold(), names, n=1)
    guess = f" Did you mean '{names[near[0]]}'?" if near else ""
    choice = f" Choose from {listing(names.values())}." if names else ""
    return InputError(f"There is no {what} '{name}'{where and ' in ' + where}.{guess}{choice}")


def near_path(path: object) -> str:
    """A sentence, with a space before it, on what a path that does not exist may have meant. It may be empty."""
    wrong = Path(str(path))
    if "*" in wrong.name:
        return " The pattern matches nothing, or the shell did not expand it."
    try:
        while not wrong.parent.exists() and wrong != wrong.parent:
            wrong = wrong.parent
        names = {each.name.casefold(): each for each in wrong.parent.iterdir() if each != wrong}
    except (OSError, ValueError):
        return ""
    # A shared ending alone would make any two short names alike.
    near = [
        names[name]
        for name in difflib.get_close_matches(wrong.name.casefold(), names, cutoff=0.7)
        if difflib.get_close_matches(wrong.stem.casefold(), [Path(name).stem])
    ]
    return f" Did you mean '{near[0] / Path(str(path)).relative_to(wrong)}'?" if near else ""


def parse_pairs(text: str, example: str) -> dict[str, str]:
    """Read "a=1,b=2". A name may itself hold commas and equals signs, as long as the values do not."""
    matches = list(re.finditer(r"(.+?)=([^=,]+)(?:,|$)", text))
    pairs = {match[1].strip(): match[2].strip() for match in matches}
    if len(pairs) < len(matches) or not matches or matches[-1].end() < len(text.rstrip()):
        raise InputError(f"Cannot read '{text}': it must name each class once. {example}")
    return pairs
