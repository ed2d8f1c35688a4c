"""The report page, in a headless browser, and the plots on it."""

import base64
import csv
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from matplotlib.figure import Figure
from PIL import Image
from rasterio.crs import CRS
from synthetic import separable_scene, training_boxes, write_raster, write_shapes

import posteriori as po
from posteriori.assessment.measures import measures
from posteriori.assessment.tally import Tally
from posteriori.data.labelled import Predicted
from posteriori.data.opening import open_data
from posteriori.data.options import ReadOptions
from posteriori.io.raster import Grid
from posteriori.io.raster.ground import pixel_metres
from posteriori.model import Classes
from posteriori.report.assessment import describe_assessment
from posteriori.report.layout import estimate
from posteriori.report.names import Names
from posteriori.report.pictures import ERRORS, scale_bar
from posteriori.report.previews import Extent
from posteriori.report.text import describe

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


def write_rows(path, count, seed):
    rng = np.random.default_rng(seed)
    ill = rng.random(count) < 0.35
    X = rng.normal(size=(count, 3)) + ill[:, None]
    with path.open("w", newline="") as file:
        rows = [[*x, "ill" if k else "healthy"] for x, k in zip(X, ill, strict=True)]
        csv.writer(file).writerows([[*"abc", "class"], *rows])


def figures_of(page):
    """The value and the detail under each label of the page's head."""
    parts = (page.locator(f"header .figures {tag}").all_text_contents() for tag in ("dt", "span", "small"))
    return {label: (value, detail) for label, value, detail in zip(*parts, strict=True)}


def slider_of(page):
    return [page.inner_text(f"#{name}{part}") for name in ("misses", "alarms") for part in ("", " + small")]


def unwrapped(text):
    return "".join(text.split())


@pytest.mark.parametrize("command", ["train", "assess"])
@pytest.mark.parametrize(
    ("rule", "count", "labels"),
    [
        ("--positive ill --miss 0.05", 600, []),
        ("--positive ill --miss 0.3 --reject 0.6", 600, ["Rejected"]),
        ("--costs costs.csv", 600, ["Mean cost", "Baseline cost"]),
        ("--reject 0.8 --novelty 0.05", 600, ["Rejected", "Novel"]),
        ("", 24_000, []),
    ],
    ids=["capped", "capped and abstaining", "costed", "abstaining", "sampled"],
)
def test_the_page_the_terminal_and_the_json_agree(
    tmp_path, monkeypatch, run, visit, command, rule, count, labels
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("posteriori.assessment.tally.KEPT_PROBABILITIES", 4000)
    write_rows(tmp_path / "old.csv", count, 0)
    write_rows(tmp_path / "new.csv", count, 1)
    (tmp_path / "costs.csv").write_text(",healthy,ill\nhealthy,0,1\nill,20,0\n")
    words = f"train old.csv --target class --method gaussian -o model.json --overwrite {rule}".split()
    if command == "assess":
        assert run(*words).code == 0
        words = ["assess", "new.csv", "--model", "model.json"]
    code, out, err = run(*words, "--report", "report.html")
    assert code == 0, err
    record, page = json.loads(run(*words, "--json").out), visit()
    measures = record.get("held_out", record)
    shown, errors = figures_of(page), measures["errors"]

    # The terminal has all that heads the page, word for word.
    usual = ["Accuracy", "Kappa", "Misses", "False alarms"]
    assert list(shown) == [*usual, *labels, "Brier score", "Log loss"]
    assert page.inner_text("h1") == record["verdict"]
    warnings = page.locator(".warnings li").all_inner_texts()
    assert warnings == record["warnings"] + record["cautions"]
    assert bool(record["cautions"]) or "costs" not in rule
    assert page.locator("#notes li").all_inner_texts() == record["notes"]
    lines = [label + value + detail for label, (value, detail) in shown.items()]
    for text in record["verdict"], page.inner_text(".basis"), *lines, *warnings, *record["notes"]:
        assert unwrapped(out + err).count(unwrapped(text)) == 1, text

    accuracy = measures["accuracy"] if command == "train" else record["accuracy"]["value"]
    expected = {
        "Accuracy": f"{accuracy:.1%}",
        "Kappa": f"{measures['kappa']['value']:.3f}",
        "Misses": f"{errors['miss_rate']:.1%}",
        "False alarms": f"{errors['false_alarm_rate']:.1%}",
        "Brier score": f"{measures['brier']:.4f}",
        "Log loss": f"{measures['log_loss']:.4f}",
    }
    if "cost" in measures:
        expected["Mean cost"] = f"{measures['cost']['value']:.3g}"
    assert expected.items() <= {label: value for label, (value, _) in shown.items()}.items()
    assert f"rest on {measures['count']:,} " in page.inner_text(".basis")
    assert measures["sampled"] == (count > 600) == ("from a sample" in page.inner_text(".basis"))
    if command == "train" and count > 600:
        assert measures["count"] == measures["units"] < count

    # The slider starts at the model's own rule, and counts the same cases at every stop.
    positives, others = f"{errors['positives']:,}", f"{errors['others']:,}"
    assert slider_of(page) == [
        *(expected["Misses"], f"{errors['misses']:,} of {positives}"),
        *(expected["False alarms"], f"{errors['false_alarms']:,} of {others}"),
    ]
    page.press("#slider", "Home")
    ends = [text.removeprefix("about ") for text in slider_of(page)]
    assert ends == ["0.0%", f"0 of {positives}", "100.0%", f"{others} of {others}"]
    if command == "train" and "--miss" in rule:
        threshold = record["rule"]["threshold"]
        rates = errors["miss_rate"], errors["false_alarm_rate"]
        assert rates == pytest.approx((threshold["rate"], threshold["price"]))
    if command == "assess":
        table = po.classify("model.json", pd.read_csv("new.csv"))
        ill, called = table["class"] == "ill", table["predicted"] == "ill"
        assert (errors["misses"], errors["false_alarms"]) == ((ill & ~called).sum(), (~ill & called).sum())


def test_a_capped_screen_shows_its_price(data, tmp_path, visit):
    options = {"target": "Class", "positive": "malignant", "miss": 0.05, "report": tmp_path / "report.html"}
    price = po.train(data / "tables/WDBC.csv", **options).rule.threshold.price
    page = visit()
    assert price > 0.1
    assert page.inner_text("#alarms") == figures_of(page)["False alarms"][0] == f"{price:.1%}"


def test_the_verdict_says_when_it_was_measured_under_another_rule(tmp_path):
    plain = trained(tmp_path)
    rejecting = trained(tmp_path, reject=0.6, output=tmp_path / "model.json", overwrite=True)
    assert "before" not in po.inspect(plain)["verdict"] + po.inspect(tmp_path / "model.json")["verdict"]
    assert "before the rule," in po.inspect(plain.with_costs([[0, 1], [9, 0]]))["verdict"]
    assert "before the rule was changed" in po.inspect(rejecting.with_reject(0.9))["verdict"]
    older = describe(po.inspect(Path(__file__).parent / "stored/format-1/costs.json"))
    assert "before the rule," in " ".join(older.split())


@pytest.mark.parametrize(
    ("value", "interval", "shown"),
    [
        (0.997, [0.9951, 0.9984], ("99.7%", "99.5–99.8%")),
        (0.9997, [0.9996, 0.9998], ("99.97%", "99.96–99.98%")),
        (1.0, [0.9999, 1.0], ("100.00%", "99.99–100.00%")),
        (0.5, None, ("50.0%", "")),
    ],
)
def test_a_value_lies_visibly_within_its_interval(value, interval, shown):
    assert estimate({"value": value, "interval": interval}) == shown


def test_many_classes_show_the_weakest_and_the_commonest_confusions(tmp_path, visit):
    truth = np.repeat(np.arange(40), 20)
    given = truth.copy()
    given[140:155], given[600:605] = 8, 2
    table = pd.DataFrame({"truth": truth, "predicted": given}).map("kind {}".format)
    text = describe_assessment(po.assess(table, target="truth", report=tmp_path / "report.html"))
    page = visit()
    confusions = [" ".join(row.split()) for row in page.locator("#confusions tr").all_inner_texts()[1:]]
    assert confusions == ["kind 7 kind 8 15 75.0% of the class", "kind 30 kind 2 5 25.0% of the class"]
    assert "kind 7 kind 8 15 75.0%" in " ".join(text.split())
    weakest = page.locator("#classes th[scope]").all_inner_texts()
    assert len(weakest) == 10 and weakest[0].startswith("kind 7")
    assert page.locator("#every-class th[scope]").count() == 40


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Six images named after patients. The top of the fourth's mask is the wrong way round."""
    monkeypatch.chdir(tmp_path)
    truth, rng = (np.indices((24, 32))[1] >= 16).astype(np.uint8), np.random.default_rng(0)
    for name in "Smith_images", "Smith_masks":
        Path(name).mkdir()
    for i in range(1, 7):
        colours = rng.integers(0, 60, (24, 32, 3), np.uint8) + 150 * truth[..., None]
        mask = np.vstack([1 - truth[:6], truth[6:]]) if i == 4 else truth
        Image.fromarray(colours).save(f"Smith_images/Smith's {i}.png")
        Image.fromarray(255 * mask).save(f"Smith_masks/Smith's {i}.png")
    po.train("Smith_images", "Smith_masks", method="gaussian", output="model.json")
    po.classify("model.json", "Smith_images", "Smith_maps")


def picture(page, kind):
    source = page.locator(f"#maps .{kind} img").first.get_attribute("src")
    return np.array(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))).convert("RGB"))


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    "command",
    [
        "train Smith_images --method gaussian -o model.json",
        "assess Smith_images --model model.json",
        "assess Smith_maps",
    ],
)
def test_a_folder_shows_its_worst_images_by_number(run, visit, command):
    words = [*command.split(), "--labels", "Smith_masks", "--report", "report.html", "--overwrite"]
    out, page = run(*words).out, visit()
    assert "Smith" not in Path("report.html").read_text("utf-8") + Path("model.json").read_text()
    assert re.search(r"lowest Dice: 0.750 for (image 4, )?'Smith's 4.png'", out)
    assert page.locator("#maps h3").first.text_content() == "image 4: Dice 0.750"
    scores = page.locator("#dice li").all_text_contents()
    assert scores == ["image 4 0.750", *(f"image {i} 1.000" for i in (1, 2, 3, 5, 6))]
    errors = picture(page, "errors")
    corners = ["#" + bytes(errors[row, column]).hex() for row in (0, -1) for column in (0, -1)]
    assert corners == [ERRORS[kind] for kind in ("missed", "false alarm", "right", "right")]
    assert (picture(page, "truth") != picture(page, "map")).any(axis=2).mean() == 0.25

    assert run(*words, "--report-names").code == 0
    page = visit()
    assert "Smith_" in page.title() and "'Smith's 4.png'" in page.locator("#maps h3").first.text_content()
    assert "Smith" not in Path("model.json").read_text()


@pytest.mark.usefixtures("folder")
def test_the_json_of_a_folder_is_that_of_its_model(run):
    out = run(
        "train", "Smith_images", "--labels", "Smith_masks", "--method", "naive", "-o", "new.json", "--json"
    ).out
    inspected = json.loads(run("inspect", "new.json", "--json").out)
    assert inspected.pop("implied") and json.loads(out) == inspected
    assert json.loads(out)["dice"]["each"] == [1, 1, 1, 0.75, 1, 1]


@pytest.mark.usefixtures("folder")
def test_a_warning_on_the_page_quotes_no_name():
    data = open_data("Smith_images", ReadOptions())
    names = Names(data, [image.name for image in data.images], shown=False)
    warning = "'Smith's 2.png' in 'Smith_images' is unlike 'tumour'."
    assert names.in_texts([warning]) == ["image 2 in the folder is unlike 'tumour'."]


def test_a_scene_has_a_scale_bar_and_marks_a_suspect_polygon(tmp_path, visit):
    scene = write_raster(tmp_path / "Smith.tif", separable_scene()[0])
    boxes, classes = training_boxes()
    fields = write_shapes(tmp_path / "fields.gpkg", [*boxes, shapely.box(48, 17, 52, 21)], [*classes, 1])
    po.train(scene, fields, method="pooled", report=tmp_path / "report.html")
    page = visit()
    assert "Smith" not in page.content()
    image, bar = (page.locator(f".map {part}").bounding_box() for part in ("img", ".bar"))
    assert page.inner_text(".bar") == "100 m"
    assert bar["width"] / image["width"] == pytest.approx(100 / 600, abs=0.005)
    assert "Polygon 10 " in page.inner_text(".warnings")
    ring = page.locator(".map .suspect").bounding_box()
    centre = [60 * (ring[axis] + ring["width"] / 2 - image[axis]) / image["width"] for axis in "xy"]
    assert page.inner_text(".map .suspect") == "10"
    assert centre == pytest.approx([50, 19], abs=0.6)  # it marks a whole pixel


@pytest.mark.parametrize(
    ("extent", "text", "share"),
    [
        ((1000, 9, 30), "5 km", 1 / 6),
        ((2000, 9, 0.25e-6), "100 µm", 0.2),
        ((640, 9, None), "100 px", 1 / 6.4),
    ],
)
def test_a_scale_bar_has_a_round_length(extent, text, share):
    assert scale_bar(Extent(*extent)) == {"text": text, "share": pytest.approx(share)}


def test_a_scale_bar_in_degrees_is_measured_on_the_ground():
    at_sixty_north = Grid(100, 100, Affine(0.001, 0, 10, 0, -0.001, 60.05), CRS.from_epsg(4326))
    assert pixel_metres(at_sixty_north) == pytest.approx(55.8, abs=0.1)
    assert pixel_metres(Grid(100, 100)) is None


def test_beside_the_areas_the_sample_is_marked_as_unweighted(tmp_path, visit):
    truth = separable_scene()[1]
    map_ = write_raster(tmp_path / "map.tif", np.where(truth == 3, 2, truth).astype(np.uint8))
    columns, rows = np.meshgrid([3, 9, 15, 25, 35, 45], np.arange(2, 60, 6))
    points = shapely.points(columns.ravel() + 0.5, rows.ravel() + 0.5)
    labels = write_shapes(
        tmp_path / "points.gpkg", points, np.array([1, 2, 1])[truth[rows, columns].ravel() - 1]
    )
    result, page = po.assess(map_, labels, areas=True, report=tmp_path / "report.html"), visit()
    assert "77.8% of its area" in page.inner_text("h1") and page.inner_text("h1") == result["verdict"]
    shown = figures_of(page)
    assert (shown["Accuracy by area"][0], shown["Accuracy, unweighted"][0]) == ("77.8%", "83.3%")
    assert all("unweighted" in page.inner_text(f"#{name} h2") for name in ("classes", "confusion"))
    for cell in page.locator("#areas td small").all_inner_texts():
        assert f"({cell})" in describe_assessment(result)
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


def test_bands_that_are_named_after_files_go_by_number(tmp_path):
    values, boxes = separable_scene()[0], training_boxes()
    fields, report = write_shapes(tmp_path / "fields.gpkg", *boxes), tmp_path / "report.html"
    smith, jones = (
        [write_raster(tmp_path / f"{name}.tif", band) for name, band in zip(names, values, strict=False)]
        for names in (["Smith_t1", "flair", "Smith_adc"], ["Jones_x", "other", "Jones_z"])
    )

    def shown():
        page = report.read_text("utf-8")
        drawings = re.findall(r"svg\+xml;base64,([^\"]+)", page)
        return page + "".join(base64.b64decode(each).decode() for each in drawings)

    model = po.train(smith, fields, method="pooled", report=report, report_names=True)
    assert "Smith_adc" in shown()
    po.train(smith, fields, method="pooled", report=report, overwrite=True)
    assert "Smith" not in shown()
    result = po.assess(jones, fields, model=model, report=report, overwrite=True)
    assert "'Jones_x' as 'Smith_t1'" in str(result) and not re.search("Smith|Jones", shown())


def test_dice_counts_rejected_pixels_as_missed():
    y, outcomes = np.array([0, 0, 1, 1, 1, 1]), np.array([0, 0, 1, 1, 2, 2])  # 2 is "rejected"
    tally = Tally.of([Predicted(y, outcomes, np.arange(6) % 2, np.ones(6))], 2)
    result = measures(tally, Classes.of([0, 1]), images=["a"])
    assert result["rejected"] == [0, 2] and result["dice"]["mean"] == pytest.approx(2 * 2 / (4 + 2))
    assert result["kappa"]["interval"][0] >= -1


def test_misses_are_those_of_the_class_that_costs_more_to_miss():
    table = pd.DataFrame(
        {"truth": ["ill", "ill", "well", "well"], "predicted": ["ill", "well", "well", "well"]}
    )
    found = [
        po.assess(table, target="truth", costs=each)["errors"]
        for each in ([[0, 9], [1, 0]], [[0, 1], [9, 0]])
    ]
    assert [(each["positive"], each["misses"]) for each in found] == [("ill", 1), ("well", 0)]
