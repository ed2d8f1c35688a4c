"""Naming the bands of a scene, and matching them to a model's."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from posteriori.errors import InputError, counted, listing, unknown
from posteriori.io.formats import file_name
from posteriori.io.raster.layers import Layer

SENSOR_NAME = re.compile(r"(?<![a-z0-9])(?:band[ _]?|b)0?(\d{1,3}a?)(?![a-z0-9])", re.IGNORECASE)
PLACE_NAME = re.compile(r"band \d+|x\d+")


class Band(NamedTuple):
    name: str
    layer: Layer
    number: int  # within its file


def name_bands(layers: Sequence[Layer]) -> list[Band]:
    """A band goes by its description, else by what sets its file's name apart, else by its place."""
    stems = [PurePath(file_name(layer.path)).stem for layer in layers]
    sources, by_description, by_file = [], [], []
    for layer, stem, telling in zip(layers, stems, _telling_parts(stems), strict=True):
        one_of_several = len(layer.indexes) == 1 and len(layers) > 1
        own_name = (_sensor_name(stem) or telling) if one_of_several else ""
        for index in layer.indexes:
            sources.append((layer, index))
            by_description.append(_description(layer, index) or own_name)
            by_file.append(own_name)
    for choice in by_description, by_file, [""] * len(sources):
        names = [name or f"band {place}" for place, name in enumerate(choice, 1)]
        if len(set(map(key, names))) == len(names):
            break
    return [Band(name, *source) for name, source in zip(names, sources, strict=True)]


def _description(layer: Layer, index: int) -> str:
    """A band's description, unless it only numbers the band."""
    text = (layer.descriptions[index - 1] or "").strip()
    numbered = re.fullmatch(r"(band|layer)[ _]?\d+", text, re.IGNORECASE)
    return "" if numbered and not layer.names_places else text


def _sensor_name(stem: str) -> str:
    found = list(SENSOR_NAME.finditer(stem))
    return "B" + found[-1].group().upper().lstrip("BAND _") if found else ""


def _telling_parts(stems: list[str]) -> list[str]:
    words = [re.split(r"[\s_.-]+", stem) for stem in stems]
    shared = set.intersection(*map(set, words))
    return ["_".join(word for word in each if word not in shared) for each in words]


def key(name: str) -> str:
    """What two names of one band have in common: B04, b4 and SR_B4 are the same."""
    sensor = [] if PLACE_NAME.fullmatch(name) else SENSOR_NAME.findall(name)
    return f"b{sensor[0].lower()}" if len(sensor) == 1 else name.casefold()


def find_band(bands: Sequence[Band], wanted: int | str) -> Band:
    """The band with a name or, failing that, at a place counted from 1."""
    wanted = str(wanted).strip()
    if wanted.isdecimal() and 1 <= int(wanted) <= len(bands):
        return bands[int(wanted) - 1]
    for band in bands:
        if key(band.name) == key(wanted):
            return band
    raise unknown("band", wanted, [band.name for band in bands], "the scene")


def pick_bands(bands: Sequence[Band], wanted: str | Sequence[int | str]) -> list[Band]:
    """Bands from a list, or from text such as "B02,B03" or "1-4,7"."""
    names: list[int | str] = []
    for part in wanted.split(",") if isinstance(wanted, str) else wanted:
        span = re.fullmatch(r"\s*(\d{1,6})-(\d{1,6})\s*", str(part))
        places = range(int(span[1]), int(span[2]) + 1) if span else None
        names += places or [part]  # a backward span is refused below, as an unknown name
    picked = [find_band(bands, name) for name in names]
    if not picked or len({band.name for band in picked}) < len(picked):
        raise InputError(f"Cannot use the bands '{wanted}': name at least one, and each only once.")
    return picked


def match_bands(bands: Sequence[Band], wanted: Sequence[str], same_stack: bool) -> tuple[list[Band], str]:
    """The bands that stand for a model's features, and a warning if that rests on their order alone.

    `same_stack` says that the scene has as many bands as the training scene, so that places can be trusted.
    """
    by_key, keys = {key(band.name): band for band in bands}, [key(name) for name in wanted]
    named, expected = ({name for name in each if not PLACE_NAME.fullmatch(name)} for each in (by_key, keys))
    if set(keys) <= by_key.keys() and (same_stack or len(expected) == len(keys)):
        return [by_key[each] for each in keys], ""
    sensors = all(each and all(map(SENSOR_NAME.fullmatch, each)) for each in (named, expected))
    moved = any(a != b and a in expected for a, b in zip(by_key, keys, strict=False))
    # Names that partly agree, or that follow one convention and differ, show that these are other bands.
    if len(bands) != len(wanted) or sensors or moved or len(named & expected) >= len(wanted) / 2:
        raise InputError(
            f"The model was trained on {counted(len(wanted), 'band')} ({listing(wanted)}), but the scene has "
            f"{len(bands)} ({listing(band.name for band in bands)}). Give the same bands, or list with "
            "--bands those that stand for the model's, in its order. Or is this the wrong model?"
        )
    pairs = ", ".join(
        f"'{band.name}' as '{name}'" for band, name in list(zip(bands, wanted, strict=True))[:12]
    )
    return list(bands), f"The bands' names differ from the model's, so they are taken in order: {pairs}."
