"""The manual builds, its examples run, and its reference leaves nothing out."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import polars as pl
import pyogrio.raw
import pytest
import rasterio
import shapely
import tifffile
from PIL import Image
from synthetic import read_raster, separable_scene, training_boxes, write_raster, write_shapes
from typer.main import get_command

import posteriori as po
from posteriori.cli import app

ROOT = Path(__file__).parents[1]
TUTORIALS = sorted((ROOT / "docs").glob("tutorial-*.md"))
PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - set(TUTORIALS))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
SAVED = re.compile(r"Save this as `(\S+)`:\n\n```\w+\n(.*?)^```", re.M | re.S)
ELSEWHERE = re.compile(r"--scheduler|https?://| studio ")  # needs a cluster or the network, or never ends

pytestmark = pytest.mark.filterwarnings("ignore:Validation is weak")  # the generated labels are few


def examples(page):
    """Each Python block and each command, in the page's order."""
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield language, block
            continue
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("posteriori ") and not ELSEWHERE.search(line):
                yield language, line


def write_scenes(folder):
    values, _ = separable_scene()
    write_raster(folder / "scene.tif", values, names=["B2", "B3", "B4", "B8"])
    for name, band in zip(["B2", "B3", "B4", "B8"], values, strict=True):
        write_raster(folder / f"{name}.tif", band)
    boxes, classes = training_boxes(["forest", "water", "wheat"])
    write_shapes(folder / "fields.gpkg", boxes, classes, crop=classes)
    write_shapes(folder / "test.gpkg", shapely.transform(boxes, lambda xy: xy + 3), classes)
    write_raster(folder / "last_year.tif", np.full((3, 60, 60), 1 / 3, np.float32))
    model = po.train(folder / "scene.tif", folder / "fields.gpkg", class_field="crop", method="maxlik")
    model.save(folder / "model.json")
    po.classify(model, folder / "scene.tif", output=folder / "map.tif")


def write_images(folder, rng):
    def tissue(side):
        tumour = np.tile(np.arange(side) >= side // 2, (side, 1))
        colours = np.where(tumour[..., None], [110, 60, 150], [220, 170, 190])
        return rng.normal(colours, 8).clip(0, 255).astype(np.uint8), tumour.astype(np.uint8) * 255

    for images, masks, count in ("images", "masks", 4), ("more", "more_masks", 10), ("new", None, 2):
        for i in range(count):
            for name, pixels in zip([images, masks], tissue(32), strict=True):
                if name:
                    (folder / name).mkdir(exist_ok=True)
                    Image.fromarray(pixels).save(folder / name / f"{images}{i}.png")
    size = {"resolution": (10_000, 10_000), "resolutionunit": "CENTIMETER"}
    tifffile.imwrite(folder / "slide.svs", tissue(128)[0], tile=(64, 64), metadata=None, **size)
    outlines = [
        {
            "type": "Feature",
            "geometry": shapely.box(64, top, 128, top + 32).__geo_interface__,
            "properties": {"classification": {"name": "Tumor"}},
        }
        for top in range(0, 128, 32)
    ]
    (folder / "outlines.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": outlines}))


def write_stacks(folder, rng):
    tumour = np.tile(np.arange(32) >= 16, (5, 32, 1)).astype(np.uint8)
    for name, values in ("volumes", rng.normal(100 + 50 * tumour, 8)), ("volume_masks", tumour):
        (folder / name).mkdir()
        for i in range(3):
            nibabel.save(nibabel.Nifti1Image(values.T, np.eye(4)), folder / name / f"{i}.nii.gz")
        tifffile.imwrite(folder / ("stack.tif" if name == "volumes" else "stack_mask.tif"), values)


def write_tables(folder, rng):
    def table(classes, target="class"):
        y = np.arange(600) % 2
        size, shape = rng.normal(2.5 * y, 1, (2, len(y)))
        return pl.DataFrame({"size": size, "shape": shape, target: np.array(classes)[y]})

    people = ["healthy", "tumour"]
    table(["clutter", "target"]).write_csv(folder / "echoes.csv")
    table(people).write_csv(folder / "markers.csv")
    table(people).with_columns(patient=np.arange(600) // 2).write_csv(folder / "new.csv")
    table(people, "Class").with_row_index("Id").write_csv(folder / "biopsies.csv")
    table(people, "species").with_columns(predicted="species").write_csv(folder / "classified.csv")
    (folder / "costs.csv").write_text("true,healthy,tumour\nhealthy,0,1\ntumour,20,0\n")
    po.train(folder / "markers.csv", target="class", method="pooled").save(folder / "markers.json")


def label_points(path):
    """Stand in for the person who fills in what `survey` drew."""
    points = shapely.from_wkb(pyogrio.raw.read(path)[2])
    with rasterio.open("map.tif") as dataset:
        rows, columns = rasterio.transform.rowcol(dataset.transform, *shapely.get_coordinates(points).T)
    path.unlink()
    write_shapes(path, shapely.points(columns + 0.5, rows + 0.5), read_raster("map.tif")[rows, columns])


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    write_scenes(folder)
    write_images(folder, rng)
    write_tables(folder, rng)
    write_stacks(folder, rng)
    po.train(folder / "images", folder / "masks", method="maxlik").save(folder / "tissue.json")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, inputs, run, tmp_path, monkeypatch):
    made_by_the_page = re.findall(r" -o (\S+)", "\n".join(code for _, code in examples(page)))
    left_out = shutil.ignore_patterns(*(f"{name}*" for name in made_by_the_page))
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work", ignore=left_out))
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, f"an example in {page.name}", "exec"), names)
            continue
        words = []
        for word in shlex.split(code, comments=True)[1:]:
            words += sorted(Path().glob(word)) if "*" in word else [word]
        outcome = run(*words)
        assert outcome.code == 0, f"{code}\n{outcome.err}"
        if words[0] == "survey":
            label_points(Path(words[words.index("-o") + 1]))


@pytest.mark.filterwarnings("ignore:Polygon")
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_runs_from_an_empty_folder(page, run, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    files = dict(SAVED.findall(text))
    lines = [
        line for language, block in BLOCK.findall(text) if language == "sh" for line in block.splitlines()
    ]
    monkeypatch.chdir(tmp_path)
    for line in lines:
        words = shlex.split(line)
        for name in files.keys() & words:
            Path(name).write_text(files[name], encoding="utf-8")
        match words:
            case ["mkdir", folder]:
                Path(folder).mkdir()
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case ["python", script, *arguments]:
                subprocess.run(
                    [sys.executable, script if script in files else ROOT / script, *arguments], check=True
                )
            case ["posteriori", "studio", *_]:  # never ends
                pass
            case ["posteriori", *arguments]:
                outcome = run(*arguments)
                assert outcome.code == 0, f"{line}\n{outcome.err}"
            case _:
                pytest.fail(f"The test cannot run {line!r}.")


def test_the_manual_builds(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr


def test_the_reference_is_complete():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    sections = dict(section.split("\n", 1) for section in text.split("\n### ")[1:])
    missing = [name for name in dir(po) if name not in sections]
    missing += [name for name in po.plots.__all__ if f"`{name}(" not in text]
    for name, command in get_command(app).commands.items():
        options = [option for each in command.params for option in each.opts if option.startswith("-")]
        section = sections.get(f"posteriori {name}", "")
        missing += [f"{name} {option}" for option in options if f"`{option}`" not in section]
    assert not missing, "Run `python scripts/write_reference.py`."
