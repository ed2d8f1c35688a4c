"""What the values of masks mean, where the files do not say."""

import re
from collections.abc import Callable, Iterable, Set
from typing import Literal

from posteriori.data.class_rasters import ClassRaster, map_classes
from posteriori.data.options import LabelOptions
from posteriori.data.scenes import Scene
from posteriori.errors import InputError, warn
from posteriori.io.image.mask_values import key_of_color
from posteriori.io.image.masks import MaskKey
from posteriori.io.image.strokes import style_of
from posteriori.io.raster import Layer
from posteriori.model import canonical

Masks = Callable[[], Iterable[Layer]]
# Not "benign" or "negative", which are as often the names of objects on a background.
THE_REST = "background|normal|healthy|other|rest|none|stroma"
OF_INSTANCES = {"0", "0.0", "1", "background", "object", "none"}  # what options may say of an instance mask


def known_keys(scenes: Callable[[], Iterable[Scene]]) -> set[int]:
    """The ids and colours of the classes of the scenes' model or, if they are finished maps, their own.

    There are none in training.
    """
    first = next(iter(scenes()))
    if first.options.finished:
        ids, legend = map_classes(lambda: (scene.bands[0].layer for scene in scenes()))
        colors = list(legend.colors.values())
    elif first.model_classes is not None:
        ids, colors = set(first.model_classes.ids), list(first.model_classes.colors)
    else:
        return set()
    return ids | (set(map(key_of_color, colors)) - {0})  # a class that is shown in black is not the class 0


def mask_key(masks: Masks, options: LabelOptions, known: Set[int]) -> MaskKey:
    """Values that the user speaks of, or that are `known`, are classes however they lie."""
    spoken_of = {*options.names, str(options.unlabelled).lower()} - OF_INSTANCES
    named = {int(label) for label in options.names if label.isdecimal()}
    named |= {key_of_color(label) for label in options.names if re.fullmatch("#[0-9a-fA-F]{6}", label)}
    key = MaskKey(masks, fill=options.all_labelled, objects=not spoken_of, known=named | set(known))
    if key.meaning == "objects":
        warn(
            "Each value of the masks is one patch, as in an instance mask, so all but 0 are taken as one class, "
            "'object'. If they are classes, name one of them, as with --classes 2=NAME."
        )
    elif key.meaning == "either":
        warn(
            "Each value of the masks is one patch, and is taken as a class. If the values number objects, as in an "
            "instance mask, save the masks with one value for all of them."
        )
    return key


def is_zero_settled(options: LabelOptions) -> bool:
    """Whether the user has said what 0 means."""
    return options.unlabelled is not None or bool(options.names.keys() & {"0", "#000000"})


def zero_is_blank(
    raster: ClassRaster,
    masks: Masks,
    options: LabelOptions,
    known: Set[int],
    extent: Literal["mask", "stack", "folder"],
) -> bool:
    """Whether masks without class names of their own are scribbles. `raster` is the first of them."""
    key = raster.key
    # Black marks no class among scribbles, unless something else does or there would be one class alone.
    if is_zero_settled(options) or (key and key.transparent):
        return False
    ids, named = raster.ids(), len(options.names) > 1
    if extent == "mask":
        return len(ids) > 2
    if known:
        return 0 not in known and (named or len(ids) > 2)
    if not (named or (extent == "stack" and len(ids) > 2)):
        return False
    if 0 not in ids or _names_the_rest(options.names.values()):
        return True
    assert key is not None
    style = style_of(masks(), lambda mask, window: key.read(mask, window)[0])
    if style == "either":
        raise InputError(
            "The masks do not show whether 0 is the background or was left unlabelled. Give --unlabelled none if "
            "it is the background, or --unlabelled 0 if the masks are scribbles."
        )
    return style == "strokes"


def _names_the_rest(names: Iterable[str]) -> bool:
    """Whether one is the background's, as "stroma" is, or "non-tumour" beside "tumour"."""
    plain = set(map(canonical, names))
    opposites = [f"no[nt]?[ _-]?{re.escape(name)}" for name in plain]
    return any(re.fullmatch("|".join([THE_REST, *opposites]), name) for name in plain)
