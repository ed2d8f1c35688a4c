"""What the product raises and warns with, and the wording that its messages share."""

import difflib
import os
import re
import shlex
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


def printable(text: object) -> str:
    """Names come from users' files, so nothing in them may steer a terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))


def command_line(*words: object) -> str:
    """Words as one types them in this system's shell. Windows's cmd takes a single quote for a letter."""
    return " ".join(map(_double_quoted if os.name == "nt" else shlex.quote, map(str, words)))


def _double_quoted(word: str) -> str:
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # Backslashes count as escapes only before a quote.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'


class InputError(ValueError):
    """A mistake that the user can mend. The message gives the cause and the remedy.

    Parameters
    ----------
    message : str
        Where it names a flag of the command, a note on the error names the parameter in Python.

    Examples
    --------
    >>> import posteriori as po
    >>> try:
    ...     po.load("nowhere.json")
    ... except po.InputError as error:
    ...     print(error)
    There is no model file 'nowhere.json'. Check the path, or make one with `posteriori train`.
    """

    def __init__(self, message: str) -> None:
        super().__init__(public(message))
        if flags := dict.fromkeys(re.findall(r"(?<= )--[a-z-]+", f" {message}")):
            self.add_note("In Python, " + ", ".join(f"{flag} is {_parameter(flag)}" for flag in flags) + ".")


class MissingFileError(InputError):
    """On a worker of a cluster, this means that the worker cannot see the inputs."""


class IncompleteError(InputError):
    """Some images of a folder failed. `result` has those that were finished, and the causes."""

    def __init__(self, message: str, result: dict | None = None) -> None:
        super().__init__(message)
        self.result = result or {}


def _parameter(flag: str) -> str:
    name = flag.removeprefix("--").replace("-", "_")
    return f"`{name[3:]}=False`" if name.startswith("no_") else f"`{name}`"


class PosterioriWarning(UserWarning):
    """Something that the user should know, though the work goes on.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> import posteriori as po
    >>> with warnings.catch_warnings(action="ignore", category=po.PosterioriWarning):
    ...     model = po.train(np.array([[1.0], [3.0], [6.0], [8.0]]), [0, 0, 1, 1], method="maxlik")
    >>> model.summary["warnings"]
    ['Validation is weak: training had only 4 rows. Add more for each class.']
    """


def warn(message: str) -> None:
    warnings.warn(public(message), PosterioriWarning, stacklevel=3)


def check_seed(seed: int | None) -> None:
    if seed is not None and not 0 <= seed < 2**32:
        raise InputError(f"The seed cannot be {seed}. Give a whole number from 0 to {2**32 - 1}.")


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote some names for a sentence."""
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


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
    place = f" in {where}" if where else ""
    return InputError(f"There is no {what} '{name}'{place}.{guess}{choice}")


def near_path(path: object) -> str:
    """A sentence, with a space before it, on what a path that does not exist may have meant. It may be empty."""
    wrong = Path(str(path))
    if "*" in wrong.name:
        return " The pattern matches nothing, or the shell did not expand it."
    try:
        while not wrong.parent.exists() and wrong != wrong.parent:
            wrong = wrong.parent
        names = {each.name.casefold(): each for each in wrong.parent.iterdir() if each != wrong}
    except OSError, ValueError:
        return ""
    # A shared ending alone would make any two short names alike.
    alike = difflib.get_close_matches(wrong.name.casefold(), names, cutoff=0.7)
    near = [
        names[each] for each in alike if difflib.get_close_matches(wrong.stem.casefold(), [Path(each).stem])
    ]
    return f" Did you mean '{near[0] / Path(str(path)).relative_to(wrong)}'?" if near else ""


def parse_pairs(text: str, example: str) -> dict[str, str]:
    """Read "a=1,b=2". A name may itself hold commas and equals signs, as long as the values do not."""
    matches = list(re.finditer(r"(.+?)=([^=,]+)(?:,|$)", text))
    pairs = {match[1].strip(): match[2].strip() for match in matches}
    if len(pairs) < len(matches) or not matches or matches[-1].end() < len(text.rstrip()):
        raise InputError(f"Cannot read '{text}': it must name each class once. {example}")
    return pairs
