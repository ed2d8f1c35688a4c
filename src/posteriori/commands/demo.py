"""The whole job, offline, on a small real scene that ships in the package."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import rasterio

from posteriori.commands.classify import classify
from posteriori.commands.inspect import summarize
from posteriori.commands.train import train
from posteriori.errors import InputError, command_line
from posteriori.report.maps import scene_beside_map
from posteriori.report.text import describe

ABOUT = (
    "Indian Pines (AVIRIS, 1992), reduced to 20 averaged bands, with its classes grouped into four.\n"
    "Scene and ground truth: Baumgardner, Biehl and Landgrebe (2015), doi:10.4231/R7RX991C, CC BY 3.0."
)
FALSE_COLOUR = (5, 3, 2)  # the bands for near infrared, red and green


def demo(
    folder: str | Path = "posteriori-demo", *, overwrite: bool = False, echo: Callable[[str], object] = print
) -> None:
    """Train and classify in `folder`, leaving there the inputs, the model, the map, a picture and the report.

    Parameters
    ----------
    folder : path-like, default="posteriori-demo"
        Where to work. It is created if need be.
    overwrite : bool, default=False
        Whether to replace files that exist there.
    echo : callable, default=print
        Receives the commands that do the same from a shell, and the training summary.

    Examples
    --------
    >>> import posteriori as po
    >>> po.demo("first", echo=lambda text: None)
    >>> po.load("first/model.json").features.names[0]
    '400-488nm'
    """
    folder = Path(folder)
    inputs = scene, fields, _ = [folder / name for name in ("scene.tif", "fields.gpkg", "CREDIT.md")]
    outputs = [folder / name for name in ("model.json", "map.tif", "map.png", "report.html")]
    model_file, map_file, picture, report = outputs

    # Refuse before the first write, so that a refusal leaves the folder as it was.
    for path in inputs + outputs:
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Name another folder, or replace it with --overwrite.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in inputs:
            path.write_bytes((files("posteriori") / "demo_data" / path.name).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from error

    def show(*words: str | Path) -> None:
        flags = ["--overwrite"] if overwrite else []
        echo(f"\n$ posteriori {command_line(*words, *flags)}\n")

    echo(ABOUT)
    show("train", scene, "--labels", fields, "--class-field", "class", "-o", model_file)
    model = train(scene, fields, class_field="class", output=model_file, report=report, overwrite=overwrite)
    echo(describe(summarize(model) | {"warnings": []}))  # `train` has just given them

    show("classify", model_file, scene, "-o", map_file)
    classify(model, [scene], output=map_file, overwrite=overwrite)

    with rasterio.open(scene) as source, rasterio.open(map_file) as result:
        bands, labels = source.read(FALSE_COLOUR), result.read(1)
    scene_beside_map(bands, labels, model.classes, caption=ABOUT).savefig(picture)
    echo(f"The map is {map_file}, and {picture} shows it beside the scene.")
    echo(f"Open {report} for the report. Add --report to `train` for one on your own data.")
