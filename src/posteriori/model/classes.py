"""The classes of a model: their ids, names and colours."""

import colorsys
import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from posteriori.errors import InputError, listing, parse_pairs, unknown

ByLabel = Mapping[Any, str]
MOST_CLASSES = 1000
NO_CLASS = ("rejected", "novel", "nodata")  # the outcomes that follow the decisions, in this order

BACKGROUNDS = "background|normal|benign|healthy|negative|other|rest|none|stroma|no[nt]?[ _-].+"
ALSO_OBJECTS = "benign", "negative"  # beside a background and another class, these are lesions or cells
# Okabe and Ito's colours, then Paul Tol's muted ones: both sets suit colour-blind readers.
PALETTE = (
    *("#e69f00", "#56b4e9", "#cc79a7", "#009e73", "#f0e442", "#0072b2", "#d55e00"),
    *("#332288", "#117733", "#999933", "#882255", "#ddcc77", "#44aa99", "#aa4499", "#cc6677"),
)
TUMOUR = "tumou?r"
# Readers expect blue water and green forest.
CUSTOMARY = {
    "water|lake|river|sea": "#0072b2",
    "forest|woods?|trees?": "#117733",
    "grass(land)?|pasture|meadow": "#99bb55",
    "(row )?crop(s|land)?|agriculture": "#f5e6a8",
    "urban|built[ -]?up|developed": "#882255",
    TUMOUR: "#d55e00",
}
# For pictures: bright, and unlike the pink, blue and grey of tissue. The background, never tinted, is dark beside them.
ON_TISSUE, BACKGROUND = ("#ffd500", "#00e5ff", "#ff6d00", "#00e050", "#e00000"), "#332288"
# For decisions that are no class: louder than any class, since they call for action.
DECISION_PALETTE = ("#ff2bd6", "#7a1fff", "#8c5a2b", "#b6ff00")


class Codes(NamedTuple):
    """The values of a map."""

    classes: np.ndarray
    nodata: int
    rejected: int
    novel: int
    decisions: tuple[int, ...] = ()

    @property
    def outcomes(self) -> np.ndarray:
        """The value of each class, of each other decision, and then of each of `NO_CLASS`."""
        values = [*self.classes.tolist(), *self.decisions, self.rejected, self.novel, self.nodata]
        return np.array(values, self.classes.dtype)


@dataclass(frozen=True)
class Classes:
    """`text` says that the classes came as names, so that tables should show names rather than ids.

    `decisions` are the names of what else a map or table may hold, such as "refer". A model's are those of its rule.
    """

    ids: tuple[int, ...]
    names: tuple[str, ...]
    colors: tuple[str, ...]
    text: bool
    decisions: tuple[str, ...] = ()
    decision_colors: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.check_count(len(self.ids))
        sound = (
            len(set(self.ids)) == len(self.ids) == len(self.names) == len(self.colors)
            and all(type(each) is int and abs(each) < 2**63 for each in self.ids)
            and all(isinstance(name, str) for name in self.names)
            and all(re.fullmatch("#[0-9a-f]{6}", color) for color in self.colors)
        )
        if not sound:
            raise InputError("Each class needs an id of its own, a name and a colour such as '#0072b2'.")

    @staticmethod
    def check_count(count: int) -> None:
        if not count:
            raise InputError("The labels hold no class at all. Check the file, and the field or column.")
        if count > MOST_CLASSES:
            raise InputError(
                f"There are {count:,} classes or more, and the limit is {MOST_CLASSES:,}. "
                "Check that the labels are classes, not measurements or ids."
            )

    @classmethod
    def of(cls, labels: Iterable[Any], names: ByLabel | None = None, colors: ByLabel | None = None) -> Self:
        """Classes for distinct labels. Whole numbers are kept as ids; anything else is numbered from 1."""
        labels, names, colors = list(labels), names or {}, colors or {}
        whole = not any(isinstance(label, str | bool | np.bool_) or label % 1 for label in labels)
        ids = [int(label) for label in labels] if whole else list(range(1, len(labels) + 1))
        shown = [names.get(each, str(each)) for each in ids] if whole else [str(label) for label in labels]
        chosen = _colors(shown, [colors.get(label) for label in labels])
        return cls(tuple(ids), tuple(shown), chosen, text=not whole)

    def renamed(self, names: Mapping[Any, str]) -> Self:
        """The same classes, with other names for some."""
        if not names:
            return self
        if self.text:  # their ids are only places in the alphabet, but for a background's 0
            known = {*map(canonical, self.names), "0"}
            for label in names:
                if canonical(str(label)) not in known:
                    raise InputError(f"The labels are names, not ids. {unknown('class', label, self.names)}")
        new = {self.find(label): name for label, name in names.items()}
        shown = [new.get(k, name) for k, name in enumerate(self.names)]
        if len(set(shown)) < len(shown):
            raise InputError(f"Two classes cannot have the same name, as in {listing(shown)}.")
        return replace(self, names=tuple(shown), colors=_colors(shown, self.chosen_colors))

    def with_decisions(self, names: Iterable[str]) -> Self:
        """The same classes, beside these decisions that are no class."""
        if (names := tuple(names)) == self.decisions:
            return self
        self.check_count(len(self) + len(names))
        taken = {"", *NO_CLASS, *map(canonical, self.names)}
        for name in names:
            if canonical(name) in taken:
                raise InputError(
                    f"A decision cannot be called '{name}'. Give its column of the costs a name that no class or "
                    f"other decision has, and none of {listing(NO_CLASS)}."
                )
            taken.add(canonical(name))
        colors = _filled([*self.colors, *(None for _ in names)], DECISION_PALETTE)
        return replace(self, decisions=names, decision_colors=colors[len(self) :])

    def for_pictures(self) -> Self:
        """The same classes, in colours that show on tissue where the labels brought none."""
        customary = CUSTOMARY | {TUMOUR: ON_TISSUE[0]}
        given = _customary(list(self.names), self.chosen_colors, customary)
        if len(self) > 1 and BACKGROUND not in given:
            given[self.background] = given[self.background] or BACKGROUND
        return replace(self, colors=_filled(given, ON_TISSUE + PALETTE))

    def recolored(self, colors: str | ByLabel) -> Self:
        """The same classes, with other colours for some: "water=#0072b2,forest=darkgreen", or a mapping."""
        from PIL.ImageColor import getrgb  # which knows the colours of CSS

        example = "Give --colours pairs such as 'water=#0072b2,forest=darkgreen'."
        new, names = {}, self.outcomes
        decisions = {canonical(name): k for k, name in enumerate(self.decisions, len(self))}
        for label, color in (parse_pairs(colors, example) if isinstance(colors, str) else colors).items():
            if (k := decisions.get(canonical(str(label))) or self.find(label)) in new:
                raise InputError(f"The class '{names[k]}' is given two colours. Keep one.")
            try:
                new[k] = "#" + bytes(getrgb(str(color))[:3]).hex()
            except ValueError:
                raise InputError(f"There is no colour '{color}'. {example}") from None
        every = tuple(new.get(k, color) for k, color in enumerate(self.colors + self.decision_colors))
        return replace(self, colors=every[: len(self)], decision_colors=every[len(self) :])

    @property
    def chosen_colors(self) -> list[str | None]:
        """The colours that the labels brought, with None for those that follow from the names."""
        usual = _colors(list(self.names), [None] * len(self))
        unusual = [None if own in usual else own for own in self.colors]
        # A class that brings its colour leaves the palette's to the next.
        expected = _colors(list(self.names), list(unusual))
        triples = zip(self.colors, expected, unusual, strict=True)
        return [brought if own == other else own for own, other, brought in triples]

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, label: Any) -> int:
        """The position of the class with this name or id. Case and spaces around a name do not matter."""
        wanted = str(label)
        for keys, key in (
            (self.names, wanted),
            ([canonical(name) for name in self.names], canonical(wanted)),
            ([str(each) for each in self.ids], wanted.strip().removesuffix(".0")),
        ):
            if key in keys:
                return keys.index(key)
        raise unknown("class", label, self.names)

    @property
    def background(self) -> int:
        """The position of the class that stands for "nothing to find": by its name, by the id 0, or else the first."""
        named = [k for k, name in enumerate(self.names) if re.fullmatch(BACKGROUNDS, canonical(name))]
        sure = [k for k in named if canonical(self.names[k]) not in ALSO_OBJECTS]
        zero = [k for k, id_ in enumerate(self.ids) if id_ == 0 and len(self) > 2]
        return [*sure, *zero, *named, 0][0]

    @property
    def has_background(self) -> bool:
        """Whether a name or the id 0 shows that."""
        k = self.background
        return self.ids[k] == 0 or bool(re.fullmatch(BACKGROUNDS, canonical(self.names[k])))

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The name of each outcome, by its position."""
        return *self.names, *self.decisions, *NO_CLASS

    @cached_property
    def labels(self) -> np.ndarray:
        """What a table shows for each class."""
        return np.array(self.names if self.text else self.ids)

    @cached_property
    def codes(self) -> Codes:
        """The ids in the smallest dtype that also has a value to spare for each other outcome."""
        others = len(self.outcomes) - len(self)
        for dtype in np.uint8, np.uint16, np.int16, np.int32, np.int64:
            limits = np.iinfo(dtype)
            highest = range(limits.max, max(limits.max - len(self) - others, limits.min - 1), -1)
            spare = sorted(set(highest) - set(self.ids), reverse=True)
            if limits.min <= min(self.ids) and max(self.ids) <= limits.max and len(spare) >= others:
                break
        nodata, rejected, novel, *decisions = spare[:others]
        return Codes(np.array(self.ids, dtype), nodata, rejected, novel, tuple(decisions))


def with_decisions(labels: np.ndarray, decisions: Iterable[str]) -> np.ndarray:
    """The labels of some classes, followed by those of other decisions."""
    return _extended(labels, [_beside(labels, name) for name in decisions])


def with_abstentions(labels: np.ndarray, rejected: Any, novel: Any, used: tuple[bool, bool]) -> np.ndarray:
    """The labels of some decisions, followed by those of rejected and novel rows."""
    numeric, extras = labels.dtype.kind in "iuf", []
    for name, given, usual in ("rejected", rejected, -1), ("novel", novel, -2):
        extra = given if given is not None else usual if numeric else name
        extras.append(_beside(labels, extra))
    taken = [canonical(str(label)).removesuffix(".0") for label in labels]
    for name, extra in itertools.compress(zip(("rejected", "novel"), extras, strict=True), used):
        if canonical(str(extra)) in taken:
            raise InputError(
                f"The label '{extra}' is taken, so it cannot mark {name} rows. Name another with --{name}-label."
            )
        taken.append(canonical(str(extra)))
    return _extended(labels, extras)


def _beside(labels: np.ndarray, extra: Any) -> Any:
    """Beside numbers, a label that reads as a whole number is one."""
    return int(extra) if labels.dtype.kind in "iuf" and re.fullmatch(r"-?\d{1,18}", str(extra)) else extra


def _extended(labels: np.ndarray, extras: list[Any]) -> np.ndarray:
    """Numbers and text stay what they are, in an array of objects if need be."""
    if not extras:
        return labels
    numeric = labels.dtype.kind in "iuf"
    alike = all(isinstance(extra, int) == numeric for extra in extras) and labels.dtype.kind in "iufU"
    return np.array([*labels.tolist(), *extras], None if alike else object)


def canonical(name: str) -> str:
    """What is left of a name when case and stray spaces are set aside."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def _colors(names: list[str], given: list[str | None]) -> tuple[str, ...]:
    return _filled(_customary(names, given, CUSTOMARY), PALETTE)


def _customary(names: list[str], given: list[str | None], customary: dict[str, str]) -> list[str | None]:
    for pattern, color in customary.items():
        fitting = [
            k for k, name in enumerate(map(canonical, names)) if re.fullmatch(pattern, name) and not given[k]
        ]
        if fitting and color not in given:
            given[fitting[0]] = color
    return given


def _filled(given: list[str | None], palette: tuple[str, ...]) -> tuple[str, ...]:
    # Past the palette, hues a golden angle apart stay as distinct as many colours can.
    hues = (colorsys.hsv_to_rgb(k * 0.381966 % 1, 0.6, 0.9 - 0.2 * (k % 3)) for k in range(len(given)))
    more = ["#" + bytes(round(255 * part) for part in rgb).hex() for rgb in hues]
    free = iter([color for color in palette if color not in given] + more)
    return tuple(color or next(free) for color in given)
