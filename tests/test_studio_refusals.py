"""The studio refuses strangers, bad requests and whatever would lose work."""

import socket
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from painter import Painter, Refused
from synthetic import separable_scene, training_boxes, write_raster, write_shapes
from werkzeug.test import Client

from posteriori import InputError
from posteriori.web.guard import Guard
from posteriori.web.routes import application


@pytest.fixture
def painter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    painter = Painter(write_raster("scene.tif", separable_scene()[0]))
    painter.box("forest", 2, 2, 9, 9)
    painter.box("water", 22, 2, 29, 9)
    return painter


def test_only_its_own_page_is_served(painter):
    guard = Guard(application(painter.work))
    client, own = Client(guard), f"/{guard.token}/"

    def status(path, method="GET", host="127.0.0.1:8000", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return client.open(path, method=method, base_url=f"http://{host}", headers=headers).status_code

    assert status(f"{own}state") == status(own, host="localhost:9000") == 200
    assert status(f"{own}state", Origin="http://127.0.0.1:8000", Sec_Fetch_Site="same-origin") == 200
    assert status(own, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document") == 200  # a link
    for path in "/", "/state", "/static/main.js", f"{own[:-2]}/state", "/é/state", f"/x{own}state":
        assert status(path) == 403
    assert status(own, host="example.test:8000") == status(own, host="localhost.example.test") == 403
    for origin in "http://example.test", "http://127.0.0.1:8001", "null":
        assert status(f"{own}undo", "POST", Origin=origin) == 403
    assert status(f"{own}state", Sec_Fetch_Site="same-site", Sec_Fetch_Dest="document") == 403
    assert status(own, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="iframe") == 403
    assert [status(f"/{guard.ticket}") for _ in range(2)] == [302, 403]
    for path in (
        "static/../routes.py",
        "static/%2e%2e/routes.py",
        "saved/../report.html",
        "saved/saved-1/model.json",
    ):
        assert status(own + path) == 404
    assert "default-src 'self'" in client.get(own).headers["Content-Security-Policy"]


def test_a_step_from_an_older_state_is_refused(painter):
    old, other_program = painter.state["revision"], Painter("scene.tif")
    painter.box("water", 22, 22, 29, 29)
    with pytest.raises(Refused, match="409: Another tab"):
        painter.post("undo", revision=old)
    with pytest.raises(Refused, match="409: Another tab"):
        other_program.box("forest", 22, 22, 29, 29)
    assert other_program.get("state") == painter.get("state") == Painter("scene.tif").state


def test_a_folder_keeps_to_its_own_image_and_labels(painter):
    with pytest.raises(InputError, match=r"painted on '\.\./scene\.tif'"):
        Painter(write_raster("other.tif", separable_scene()[0]))
    with pytest.raises(InputError, match="did not begin from these labels"):
        Painter("scene.tif", write_shapes("labels.gpkg", *training_boxes()))
    assert [painter.post("save", labels_only=True)["folder"][-1] for _ in range(2)] == ["1", "2"]
    Path("work/studio.sqlite").write_text("not a database, though long enough for one" * 9)
    with pytest.raises(InputError, match="is damaged"):
        Painter("scene.tif")


def test_what_cannot_be_painted_is_refused_before_anything_is_written(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text("a,b\n1,2\n")
    tifffile.imwrite("stack.tif", np.zeros((5, 8, 8), np.uint8), imagej=True, metadata={"axes": "ZYX"})
    write_raster("scene.tif", separable_scene()[0])
    before = set(Path().iterdir())
    for words, cause in [
        ("rows.csv", "this is a table"),
        ("stack.tif", "a stack of 5 planes"),
        ("nowhere.tif", "no file"),
        ("scene.tif --labels nowhere.gpkg", "no label file"),
        ("scene.tif --class-field crop", "how to read --labels"),
    ]:
        assert cause in run("studio", *words.split(), "--no-browser").err
    assert set(Path().iterdir()) == before
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "Cannot listen"
            in run("studio", "scene.tif", "--port", taken.getsockname()[1], "--no-browser").err
        )


@pytest.mark.parametrize("name", ["", " ", "FOREST", "rejected", "Region*", "a\0b", "\ud800", "x" * 81])
def test_a_name_that_would_not_survive_is_refused(painter, name):
    with pytest.raises(Refused, match="400"):
        painter.post("add-class", name=name)


atoms = st.none() | st.booleans() | st.integers(-2, 70) | st.integers() | st.floats() | st.text(max_size=3)
anything = st.recursive(atoms, lambda inner: st.lists(inner, max_size=4), max_leaves=8)
points = st.lists(st.lists(st.floats(-9, 70) | st.floats(), min_size=2, max_size=2), max_size=5)
fields = dict.fromkeys(("image", "key", "name", "colour", "radius", "kind", "points", "revision"), anything)
controls = st.dictionaries(st.sampled_from(["priors", "reject", "threshold", "other"]), anything)


def test_any_request_is_carried_out_or_refused(painter):
    @settings(max_examples=150)
    @given(
        st.sampled_from(
            ["paint", "add-class", "change-class", "remove-class", "controls", "undo", "redo", "show"]
        ),
        st.fixed_dictionaries({"points": points, "controls": controls}, optional={"radius": st.floats()}),
        st.sampled_from(sorted(fields)).flatmap(
            lambda name: st.fixed_dictionaries({}, optional={name: anything})
        ),
    )
    def check(path, body, odd):
        sound = {
            "revision": painter.work.state.revision,
            "image": 0,
            "key": 1,
            "name": "x",
            "colour": "#000000",
        }
        assert painter.client.post(path, json=sound | body | odd).status_code in (200, 400, 409)
        assert painter.client.get("accuracy").status_code == 200

    check()
    assert Painter("scene.tif").state == painter.get("state")
    for path in "0/map/99/0/0", "0/map/0/1/0", "1/image/0/0/0", "0/image/0/0/0?band=9", "0/pixel/60/0":
        assert painter.client.get(f"images/{path}").status_code == 400
    for body in b"[" * 100_000, b"\xff", b"[]", b" " * 2_000_000:
        assert painter.client.post("undo", data=body, content_type="application/json").status_code in (
            400,
            413,
        )
