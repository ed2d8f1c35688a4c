"""The report page, in a headless browser, and the plots on it."""

import base64
import csv
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import posteriori as po
from posteriori.assessment.measures import measures
from posteriori.assessment.tally import Tally
from posteriori.data.labelled import Predicted
from posteriori.data.opening import open_data
from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.model import Classes
from posteriori.report.writing import finished_page, write_page

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

NAMES = "</script><script>alert(1)</script>", r"_$\bad{$ 水"


def cases(classes=2, features=3):
    y = np.arange(120) % classes
    return np.random.default_rng(0).normal(size=(len(y), features)) + np.eye(classes, features)[y], y


def trained(folder, classes=2, features=3, **options):
    X, y = cases(classes, features)
    with (folder / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[*x, [*NAMES, "<script>"][k], k] for x, k in zip(X, y, strict=True)]
        csv.writer(file).writerows([[*"abc"[:features], "class", "site"], *rows])
    options = {"method": "gaussian", "ignore": None if "group" in options else "site"} | options
    return po.train(folder / "rows.csv", target="class", report=folder / "report.html", **options)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(browser, tmp_path):
    """Open the report on a phone. Any error, dialog, request or broken picture fails the test."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 700}), []
    address = (tmp_path / "report.html").as_uri()
    for event in "console", "pageerror":
        page.on(event, lambda fault: faults.append(fault))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == address or faults.append(request.url))

    def visit():
        page.goto(address)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield visit
    page.close()
    assert not faults


def test_the_slider_trades_misses_for_false_alarms(tmp_path, visit):
    model, page = trained(tmp_path), visit()

    def rates():
        return [float(page.inner_text(each).rstrip("%")) for each in ("#misses", "#alarms")]

    held_out, start = model.summary["held_out"], rates()
    assert f"{held_out['accuracy']:.1%} of held-out rows" in page.inner_text("h1")
    assert "before any rule" in page.inner_text("header")
    assert start == pytest.approx([100 - 100 * recall for recall in held_out["recalls"][::-1]], abs=0.06)
    page.press("#slider", "Home")
    assert rates() == [0, 100]
    page.press("#slider", "End")
    assert rates()[0] > start[0] and rates()[1] < start[1]
    page.click("#reset")
    assert rates() == start
    assert NAMES[0] in page.inner_text("#classes")


def test_names_stay_text(tmp_path, visit):
    trained(tmp_path, classes=3, reject=0.5)
    page = visit()
    assert not page.locator("script, #slider, #maps").count()
    assert all(name in page.inner_text("#classes") for name in (*NAMES, "<script>"))
    assert "rejected" in page.inner_text("#rule")
    for name in "confusion", "signatures", "densities", "roc":
        svg = base64.b64decode(page.get_attribute(f"#{name} img", "src").partition(",")[2])
        text = "".join(ElementTree.fromstring(svg).itertext())
        assert "<script>" in text and NAMES[1] in text


def test_a_folder_shows_a_few_images_and_a_finished_map_its_areas(tmp_path, visit):
    truth, rng = (np.indices((24, 32))[1] > 12).astype(np.uint8), np.random.default_rng(0)
    for name in "images", "masks":
        (tmp_path / name).mkdir()
    for i in range(5):
        colours = rng.integers(0, 120, (24, 32, 3), np.uint8) + 80 * truth[..., None]
        Image.fromarray(colours).save(tmp_path / f"images/{i}.png")
        Image.fromarray(255 * truth).save(tmp_path / f"masks/{i}.png")
    report = tmp_path / "report.html"
    model = po.train(tmp_path / "images", tmp_path / "masks", method="gaussian", report=report)
    assert visit().locator("#maps img").count() == 9

    po.classify(model, tmp_path / "images/0.png", tmp_path / "map.tif")
    tally = Tally.of([Predicted(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1]), np.arange(4), np.ones(4))], 2)
    share, area = {"value": 0.8, "interval": [0.7, 0.9]}, {"value": 21158.2, "interval": [15000, 27316]}
    classes = [{"name": "0", "mapped_area": 18000, "area": area, "users": share, "producers": share}]
    areas = {"unit": "ha", "points": 4, "accuracy": share, "classes": classes, "notes": []}
    about = {"row": "pixel", "unit": "point", "notes": [], "warnings": [], "areas": areas}
    data = open_data(tmp_path / "map.tif", ReadOptions())
    parts = data.labelled_parts(LabelOptions(tmp_path / "masks/0.png"))
    write_page(
        finished_page(measures(tally, Classes.of([0, 255])) | about, data, parts), report, overwrite=True
    )
    page = visit()
    assert "80.0% of its area" in page.inner_text("h1") and "21,158" in page.inner_text("#areas")
    assert page.locator("#maps img").count() == 1 and not page.locator("#roc, #rule").count()


@pytest.mark.parametrize(
    ("options", "sections"),
    [
        ({"group": "site", "features": 2}, "signatures densities rule"),
        ({"method": "fisher"}, "confusion classes signatures densities rule"),
    ],
)
def test_sections_without_data_are_left_out(tmp_path, options, sections):
    trained(tmp_path, **options)
    text = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall('<section id="(?!notes)(.*?)"', text) == sections.split()
    assert ("Nothing could be held out" in text) == ("group" in options)


def test_a_report_is_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(po.InputError, match="--overwrite"):
        trained(tmp_path, output=tmp_path / "model.json")
    assert not (tmp_path / "model.json").exists()


def test_the_boundary_follows_the_costs(tmp_path):
    model, ax = trained(tmp_path).with_costs([[0, 1], [9, 0]]), Figure().subplots()
    assert po.plots.draw_densities(ax, model, *cases()) is ax
    assert np.sinh(ax.lines[-1].get_xdata()[0]) == pytest.approx(-np.log(9))


def test_maps_are_drawn_on_the_given_axes():
    left, right = Figure().subplots(1, 2)
    classes = Classes.of(["water", "forest"])
    assert po.plots.draw_map(left, np.array([[1, classes.codes.rejected]]), classes) is left
    assert [text.get_text() for text in left.get_legend().get_texts()] == ["water", "forest", "rejected"]
    assert po.plots.draw_confidence(right, np.array([[0.5, np.nan]])) is right
