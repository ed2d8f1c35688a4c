"""Naming the bands of a scene, and finding them by name."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import NamedTuple

from posteriori.errors import InputError, unknown
from posteriori.io.formats import file_name
from posteriori.io.raster.dates import date_in, without_date
from posteriori.io.raster.layers import Layer
from posteriori.io.raster.quality import quality_kind

SENSOR_NAME = re.compile(r"(?<![a-z0-9])b0?(\d{1,3}a?)(?![a-z0-9])", re.IGNORECASE)
# In a file's name "band 2" is the sensor's. In a description it is a place in that file.
FILE_BAND = re.compile(r"(?<![a-z0-9])(?:band[ _]?|b)(0?\d{1,3}a?)(?![a-z0-9])", re.IGNORECASE)
PLACE_NAME = re.compile(r"band \d+|x\d+")


class Band(NamedTuple):
    """`aliases` are its names in each way of naming, of which the model of another scene may have used any."""

    name: str
    layer: Layer
    number: int  # within its file
    aliases: tuple[str, ...] = ()


def name_bands(layers: Sequence[Layer]) -> list[Band]:
    """A band goes by its description, else by its file's name, else by its place. Repeats gain a date or a count."""
    stems = [PurePath(file_name(layer.path)).stem for layer in layers]
    dates = [layer.date or date_in(stem) for layer, stem in zip(layers, stems, strict=True)]
    tellings, undated = _telling_parts(stems), _telling_parts([without_date(stem) for stem in stems])
    sources, rows = [], []
    for layer, stem, date, telling, timeless in zip(layers, stems, dates, tellings, undated, strict=True):
        alone = len(layer.indexes) == 1
        by_file = (_sensor_name(stem) or telling) if alone and len(layers) > 1 else ""
        for index in layer.indexes:
            described = _description(layer, index)
            variable = described or ((_sensor_name(stem) or timeless) if alone else f"#{index}")
            dated = f"{variable} {date}".strip() if date and not date_in(variable) else described or by_file
            sources.append((layer, index))
            rows.append(
                (dated, described or by_file, by_file, f"{described or '' if alone else variable} {telling}")
            )
    dated_names, plain, by_files, qualified = (
        [name.strip() or f"band {place}" for place, name in enumerate(each, 1)]
        for each in zip(*rows, strict=True)
    )
    choices = [dated_names] if len(set(dates) - {""}) > 1 else []
    choices += [] if len(layers) > 1 and _clash(plain, layers) else [plain]
    choices += [by_files] if all(len(layer.indexes) == 1 for layer in layers) else []
    names = next(
        filter(_distinct, [*choices, *([qualified] if all(tellings) else []), _counted(plain)]), None
    )
    names = names or [f"band {place}" for place in range(1, len(sources) + 1)]
    aliases = zip(dated_names, plain, by_files, qualified, strict=True)
    return [Band(name, *source, others) for name, source, others in zip(names, sources, aliases, strict=True)]


def _clash(names: list[str], layers: Sequence[Layer]) -> bool:
    """Whether files of the same size have only places for names, so that their order alone would tell them apart."""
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


def _telling_parts(stems: list[str]) -> list[str]:
    words = [re.split(r"[\s_.-]+", stem) for stem in stems]
    shared = set.intersection(*map(set, words))
    return ["_".join(word for word in each if word not in shared) for each in words]


def key(name: str) -> str:
    """What two names of one band have in common: B04, b4 and SR_B4 are the same."""
    sensor = SENSOR_NAME.findall(name)
    return f"b{sensor[0].lower()}" if len(sensor) == 1 else whole_key(name)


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


def pick_bands(bands: Sequence[Band], wanted: str | Sequence[int | str]) -> list[Band]:
    """Bands from a list, or from text such as "B02,B03" or "1-4,7"."""
    names: list[int | str] = []
    for part in wanted.split(",") if isinstance(wanted, str) else wanted:
        span = re.fullmatch(r"\s*(\d{1,6})-(\d{1,6})\s*", str(part))
        places = range(int(span[1]), int(span[2]) + 1) if span else None
        names += places or [part]  # a backward span is refused below, as an unknown name
    picked = [band for name in names for band in find_bands(bands, name)]
    if not picked or len({band.name for band in picked}) < len(picked):
        raise InputError(f"Cannot use the bands '{wanted}': name at least one, and each only once.")
    return picked
