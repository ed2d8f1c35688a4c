"""Which of a scene's bands are used: by a new model, or by one that exists."""

from collections.abc import Sequence

from posteriori.data.options import ReadOptions
from posteriori.errors import InputError, listing
from posteriori.io.raster import Layer
from posteriori.io.raster.bands import Band, listed_names
from posteriori.io.raster.matching import Match, match_bands
from posteriori.io.raster.quality import quality_kind
from posteriori.model import Model


def for_training(bands: list[Band], options: ReadOptions) -> Match:
    """Those that were asked for or, if none were, all but the spare ones. The empty ones are left out too."""
    spare = [band for band in bands if options.bands is None and band.number in band.layer.spare]
    empty, notes = [band for band in bands if band.name in options.empty_bands], []
    if named := [band.name for band in spare if not quality_kind(band.name)]:
        reason = "not among the product's usual bands" if spare[0].layer.sensor else "marked as bad"
        notes.append(f"{listing(named)}: left out as {reason}. --bands can name them.")
    if empty:
        notes.append(f"{listing(band.name for band in empty)}: left out for having no value at any label.")
    return Match([band for band in bands if band not in spare + empty] or bands, " ".join(notes))


def for_model(bands: list[Band], model: Model, options: ReadOptions, *, gaps: bool) -> Match:
    """Those that stand for a model's. If the user has listed as many, they do so in order wherever names fail."""
    wanted = model.bands.names
    same_stack = options.bands is None and model.summary.get("source_bands") == len(bands)
    # One name may stand for a band of every date, and then says nothing of their order.
    stand_in = len(listed_names(options.bands or ())) == len(bands) == len(wanted)
    try:
        match = match_bands(bands, wanted, same_stack=same_stack, gaps=gaps)
    except InputError:
        if stand_in:
            return Match(bands)
        raise
    return Match(bands if None in match.bands else match.bands) if stand_in else match


def checked_sensor(layers: Sequence[Layer], model: Model | None) -> str | None:
    """Another sensor's B4 may be another colour."""
    sensor, known = sensors_of(layers), model.context.sensor if model else None
    if known and sensor and not set(sensor.split(" and ")) <= set(known.split(" and ")):
        raise InputError(
            f"The model was trained on {known}, whose bands are not those of {sensor}. Train one on such products."
        )
    return sensor


def sensors_of(layers: Sequence[Layer]) -> str | None:
    return " and ".join(sorted({layer.sensor for layer in layers if layer.sensor})) or None
