"""A picture of a map over its image, with a legend."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from posteriori.io.maps import Legend, read_legend
from posteriori.io.scenes import Scene
from posteriori.io.thumbnails import map_thumbnail, scene_thumbnail
from posteriori.report.layout import printable

SMALLEST, LARGEST = 600, 2000  # pixels on the longer side
PICTURE_TINT, SCENE_TINT = 0.35, 0.65  # false colours are strong, and would be taken for classes
MOST_ENTRIES, MOST_LETTERS = 30, 40
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")  # Pillow's own has few accents


def write_overlay(scene: Scene, map_path: Path, path: Path, clear: int | None, threads: int | None) -> None:
    """The class with the id `clear` is left as it is in the image."""
    side = max(scene.grid.width, scene.grid.height)
    side = min(side * -(-SMALLEST // side), LARGEST)  # a whole factor keeps enlarged pixels even
    image, labels = scene_thumbnail(scene, side, threads), map_thumbnail(map_path, side)
    legend, seen = read_legend(map_path), set(np.unique(labels).tolist())
    unused = set(legend.special.values()) - seen
    legend, edges = legend.with_special(), _edges(labels, thick=side > 1000 and scene.is_picture)
    tint = PICTURE_TINT if scene.is_picture else SCENE_TINT
    for value in seen & set(legend.colors) - {clear}:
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


def _edges(labels: np.ndarray, thick: bool) -> np.ndarray:
    """The pixels that lie near one of another class."""
    edges = np.zeros(labels.shape, bool)
    for values, marks in (labels, edges), (labels.T, edges.T):
        for step in range(1, 2 + thick):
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
    entries += [("", f"and {len(values) - MOST_ENTRIES} more")] * (len(values) > MOST_ENTRIES)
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
