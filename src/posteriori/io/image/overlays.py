"""A picture of a map over its image, with a legend."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from posteriori.errors import printable
from posteriori.io.raster import Grid, Legend

SMALLEST, LARGEST = 600, 2000  # pixels on the longer side
PICTURE_TINT, SCENE_TINT = 0.25, 0.65  # false colours are strong, and would be taken for classes
MOST_ENTRIES, MOST_LETTERS = 30, 40
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")  # Pillow's own has few accents


def overlay_side(grid: Grid) -> int:
    side = max(grid.shape)
    return min(side * -(-SMALLEST // side), LARGEST)  # a whole factor keeps enlarged pixels even


def write_overlay(
    path: Path, image: np.ndarray, labels: np.ndarray, legend: Legend, clear: int | None
) -> None:
    """`clear` is the id of a picture's background, which is left as it is. A scene has none."""
    side, seen, is_picture = max(labels.shape), set(np.unique(labels).tolist()), clear is not None
    unused = set(legend.special.values()) - seen
    line = 2 + side // 1500 if is_picture else 1
    legend, edges = legend.with_special(), _edges(labels, line)
    tint = PICTURE_TINT if is_picture else SCENE_TINT
    tinted_values = seen & set(legend.colors) - {clear}
    if is_picture:  # a dark rim parts an outline from tissue of its own colour
        image[_edges(np.isin(labels, list(tinted_values)), 1)] = 0
    for value in tinted_values:
        inside, color = labels == value, list(bytes.fromhex(legend.colors[value][1:]))
        for band, level in zip(image.transpose(2, 0, 1), color, strict=True):
            tinted = ((1 - tint) * np.arange(256) + tint * level).astype(np.uint8)
            band[inside] = tinted[band[inside]]
        image[inside & edges] = color
    key = _key(legend, [value for value in legend.names if value not in unused], clear, side, image.shape[1])
    page = Image.new("RGB", (key.width, len(image) + key.height), "white")
    page.paste(Image.fromarray(image))
    page.paste(key, (0, len(image)))
    page.save(path, quality=90, subsampling=0, compress_level=3)


def _edges(labels: np.ndarray, reach: int) -> np.ndarray:
    """The pixels that lie near one of another class."""
    edges = np.zeros(labels.shape, bool)
    for values, marks in (labels, edges), (labels.T, edges.T):
        for step in range(1, reach + 1):
            differ = values[step:] != values[:-step]
            marks[step:] |= differ
            marks[:-step] |= differ
    return edges


def _key(legend: Legend, values: list[int], clear: int | None, side: int, width: int) -> Image.Image:
    """A swatch and a name for each value, in lines that wrap."""
    em = max(side // 60, 14)
    font, width = ImageFont.truetype(FONT, em), max(width, 26 * em)
    entries = [
        ("white" if value == clear else legend.colors[value], printable(legend.names[value])[:MOST_LETTERS])
        for value in values[:MOST_ENTRIES]
    ]
    if len(values) > MOST_ENTRIES:
        entries.append(("", f"and {len(values) - MOST_ENTRIES} more"))
    key = Image.new("RGB", (width, 2 * em * (len(entries) + 1)), "white")
    draw, x, y = ImageDraw.Draw(key), em, em
    for color, name in entries:
        length = 3 * em + round(font.getlength(name))
        if x > em and x + length > width:
            x, y = em, y + 3 * em // 2
        if color:
            draw.rectangle((x, y, x + em, y + em), color, "dimgray")
        draw.text((x + 1.5 * em, y + em / 2), name, "black", font, anchor="lm")
        x += length
    return key.crop((0, 0, width, y + 2 * em))
