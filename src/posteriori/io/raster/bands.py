"""Naming the bands of a scene, and finding them by name."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from posteriori.errors import InputError, unknown
from posteriori.io.formats import file_name, is_url
from posteriori.io.raster.dates import date_in, without_date
from posteriori.io.raster.layers import Layer
from posteriori.io.raster.quality import quality_kind

SENSOR_NAME = re.compile(r"(?<![a-z0-9])b0?(\d{1,3}a?)(?![a-z0-9])", re.IGNORECASE)
# In a file's name "band 2" is the sensor's. In a description it is a place in that file.
FILE_BAND = re.compile(r"(?<![a-z0-9])(?:band[ _]?|b)(0?\d{1,3}a?)(?![a-z0-9])", re.IGNORECASE)
DERIVED = re.compile(
    r"(?<![a-z])(std|stdd?ev|sd|var|variance|count|diff|ratio|entropy|qa|mask)(?![a-z])", re.IGNORECASE
)
PLACE_NAME = re.compile(r"band \d+|x\d+")
KEPT_KEYS = 2**14  # each image of a folder asks for the same ones


class Namings(NamedTuple):
    """A band's name in each way of naming. A model of another scene may have used any."""

    dated: str  # its variable and its date
    described: str  # its description, or else the next
    by_file: str  # a sensor's name for it in its file's name, or what sets that apart from the other files'
    qualified: str  # its description or its number, and what sets its file apart
    by_date: str  # its description, if any, and its date


class Band(NamedTuple):
    name: str
    layer: Layer
    number: int  # within its file
    namings: Namings = Namings("", "", "", "", "")

    @property
    def date(self) -> str:
        return date_in(self.name) or date_in(self.namings.dated)


def name_bands(layers: Sequence[Layer]) -> list[Band]:
    """The bands under the plainest names that tell them apart, whatever the order of the files."""
    sources = [(layer, index) for layer in layers for index in layer.indexes]
    every = list[Namings]()
    for layer, telling_part in zip(layers, telling := _telling_parts(layers), strict=True):
        every += _namings(layer, telling_part, len(every) + 1, len(layers) > 1)
    dated, described, by_file, qualified, _ = map(list, zip(*every, strict=True))
    choices = [dated] if len({_date_of(layer) for layer in layers} - {""}) > 1 else []
    choices += [] if _only_order_tells(described, layers) else [described]
    choices += [by_file] if len(sources) == len(layers) else []
    choices += [qualified] if all(telling) else []
    names = next(filter(_distinct, choices), _counted(described))
    return [Band(name, *source, namings) for name, source, namings in zip(names, sources, every, strict=True)]


def _namings(layer: Layer, telling: str, first: int, several: bool) -> Iterator[Namings]:
    """Those of each of a layer's bands, of which the first has this place in the scene."""
    stem, date, alone = _stem(layer), _date_of(layer), len(layer.indexes) == 1
    by_sensor = _sensor_name(stem)
    by_file = (by_sensor or telling) if alone and several else ""
    # Words with digits, such as a tile or a time, change from date to date.
    words = "_".join(word for word in _words(without_date(stem)) if word.isalpha())
    for place, index in enumerate(layer.indexes, first):
        description = _description(layer, index)
        within = description or ("" if alone else f"#{index}")
        variable, plain = within or by_sensor or words, description or by_file
        is_dated = date and not date_in(description)
        dated, by_date = (f"{each} {date}" if is_dated else plain for each in (variable, within or by_sensor))
        names = dated, plain, by_file, f"{within} {telling}", by_date
        yield Namings(*(name.strip() or f"band {place}" for name in names))


def _stem(layer: Layer) -> str:
    return PurePath(file_name(layer.path)).stem


def _folder(layer: Layer) -> str:
    return "" if is_url(layer.path) else PurePath(layer.path).parent.name


def _date_of(layer: Layer) -> str:
    return layer.date or date_in(_stem(layer)) or date_in(_folder(layer))


def _only_order_tells(names: list[str], layers: Sequence[Layer]) -> bool:
    """Whether several files of the same size have only places for names."""
    counts = [len(layer.indexes) for layer in layers]
    return len(set(counts)) < len(counts) and sum(map(bool, map(PLACE_NAME.fullmatch, names))) > max(counts)


def _distinct(names: Sequence[str]) -> bool:
    return len(set(keys(names))) == len(names)


def _counted(names: list[str]) -> list[str]:
    seen, counted = Counter[str](), []
    for name in names:
        seen[name.casefold()] += 1
        counted.append(name if seen[name.casefold()] == 1 else f"{name} #{seen[name.casefold()]}")
    return counted


def _description(layer: Layer, index: int) -> str:
    """A band's description, unless it only numbers the band."""
    text = (layer.descriptions[index - 1] or "").strip()
    if numbered := re.fullmatch(r"(?:band|layer)[ _]?(\d+)", text, re.IGNORECASE):
        return f"band {int(numbered[1])}" if layer.names_places else ""
    return text


def _sensor_name(stem: str) -> str:
    found = FILE_BAND.findall(stem)
    return f"B{found[-1].upper()}" if found else ""


def _telling_parts(layers: Sequence[Layer]) -> list[str]:
    """The words that set each file's name apart or, where names repeat, its folder's too."""
    stems = [_stem(layer) for layer in layers]
    if len(set(stems)) < len(stems):
        stems = [f"{_folder(layer)} {stem}" for layer, stem in zip(layers, stems, strict=True)]
    words = list(map(_words, stems))
    shared = set.intersection(*map(set, words))
    return ["_".join(word for word in each if word not in shared) for each in words]


def _words(text: str) -> list[str]:
    return re.split(r"[\s_.-]+", text)


@lru_cache(KEPT_KEYS)
def key(name: str) -> str:
    """What two names of one band have in common: B04, b4 and SR_B4 are the same, but B4_stdDev is another."""
    sensor = [] if DERIVED.search(name) else SENSOR_NAME.findall(name)
    return f"b{sensor[0].lower()}" if len(sensor) == 1 else whole_key(name)


@lru_cache(KEPT_KEYS)
def whole_key(name: str) -> str:
    """A name without its spelling: the case, the separators, the form of a date and the zero in B04."""
    rest = SENSOR_NAME.sub(r"b\1", without_date(name)).casefold()
    return " ".join([*filter(None, re.split(r"[\s_]+", rest)), date_in(name)]).strip()


def keys(names: Sequence[str]) -> list[str]:
    """Each name's key or, where several would share one, its whole key."""
    short = [key(name) for name in names]
    uses = Counter(short)
    return [each if uses[each] == 1 else whole_key(name) for name, each in zip(names, short, strict=True)]


def find_bands(bands: Sequence[Band], wanted: int | str) -> list[Band]:
    """The band at a place counted from 1, or those with a name. One without a date stands for every date."""
    wanted = str(wanted).strip()
    if wanted.isdecimal() and 1 <= int(wanted) <= len(bands):
        return [bands[int(wanted) - 1]]
    ways: list[Callable[[str], str | None]]
    ways = [whole_key, lambda name: whole_key(without_date(name)), key, quality_kind]
    if date_in(wanted):
        ways = [whole_key] if without_date(wanted) else [date_in]
    for way in ways:
        if way(wanted) and (found := [band for band in bands if way(band.name) == way(wanted)]):
            return found
    raise unknown("band", wanted, [band.name for band in bands], "the scene")


def listed_names(wanted: str | Sequence[int | str]) -> list[int | str]:
    """The names and places in a list, or in text such as "B02,B03" or "1-4,7"."""
    names: list[int | str] = []
    for part in wanted.split(",") if isinstance(wanted, str) else wanted:
        span = re.fullmatch(r"\s*(\d{1,6})-(\d{1,6})\s*", str(part))
        places = range(int(span[1]), int(span[2]) + 1) if span else None
        names += places or [part]  # a backward span is then refused as an unknown name
    return names


def pick_bands(bands: Sequence[Band], wanted: str | Sequence[int | str]) -> list[Band]:
    picked = [band for name in listed_names(wanted) for band in find_bands(bands, name)]
    if not picked or len({band.name for band in picked}) < len(picked):
        raise InputError(f"Cannot use the bands '{wanted}': name at least one, and each only once.")
    return picked
