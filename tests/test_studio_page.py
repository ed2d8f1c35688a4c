"""The studio in a browser, served by the real command."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from synthetic import read_raster, separable_scene, write_raster

IDLE = "#stage[aria-busy=false]"
PLACE = """async ([x, y]) => (await import("./static/camera.js")).toScreen(x, y)"""
COLOUR = (
    """([x, y]) => [...document.querySelector("#tiles").getContext("2d").getImageData(x, y, 1, 1).data]"""
)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Start the command, and give its process and its address."""
    monkeypatch.chdir(tmp_path)
    write_raster("scene.tif", separable_scene()[0])
    servers = []

    def start():
        command = [sys.executable, "-m", "posteriori", "studio", "scene.tif", "--no-browser"]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return servers[-1], servers[-1].stdout.readline().split()[-1]

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def visit(browser):
    """Open a tab. An error in a script, a dialog or a request for another address fails the test."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}), []

    def visit(address):
        page = context.new_page()
        page.on("pageerror", lambda fault: faults.append(fault))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.set_default_timeout(90_000)  # the first run compiles
        page.goto(address)
        page.wait_for_selector(IDLE)
        return page

    yield visit
    context.close()
    assert not faults


def on_screen(page, column, row):
    stage = page.locator("#stage").bounding_box()
    return np.add(page.evaluate(PLACE, [column, row]), [stage["x"], stage["y"]])


def add_class(page, name):
    page.fill("#new-class", name)
    page.keyboard.press("Enter")
    page.locator("#classes [aria-pressed=true]", has_text=name).wait_for()


def stroke(page, column, row):
    page.mouse.move(*on_screen(page, column, row))
    page.mouse.down()
    page.mouse.move(*on_screen(page, column + 6, row + 6), steps=4)
    page.mouse.up()
    page.wait_for_selector(IDLE)


def class_at(page, column, row):
    """By the colour that is on the screen."""
    page.fill("#opacity", "1")
    page.evaluate("new Promise(requestAnimationFrame)")
    page.wait_for_selector(IDLE)
    colour = "#" + bytes(page.evaluate(COLOUR, page.evaluate(PLACE, [column, row]))[:3]).hex()
    for row in page.locator("#classes li").all():
        if row.locator("[type=color]").input_value() == colour:
            return row.locator("span").inner_text()
    return None


def strokes(page):
    return [int(each) for each in page.locator("#classes small").all_inner_texts()]


def test_from_an_empty_start_to_a_saved_map(start, visit):
    page, markup = visit(start()[1]), "<img src=x onerror=alert(1)>"
    assert "name something" in page.inner_text("#coach")
    add_class(page, "forest")
    stroke(page, 4, 4)
    add_class(page, markup)
    stroke(page, 24, 4)
    assert [class_at(page, column, 50) for column in (10, 30)] == ["forest", markup]
    page.get_by_text("Too few labels to know").wait_for()

    page.keyboard.press("w")
    page.locator("#reason", has_text="Unlike any class").wait_for()
    page.keyboard.press("f")
    add_class(page, "wheat")
    page.click("button[data-tool=polygon]")
    for corner in (44, 4), (54, 4), (54, 14):
        page.mouse.click(*on_screen(page, *corner))
    page.keyboard.press("Enter")
    assert class_at(page, 50, 50) == "wheat"
    page.keyboard.press("Control+z")
    assert class_at(page, 50, 50) != "wheat"
    page.keyboard.press("Control+Shift+z")
    page.keyboard.press("b")
    for key, column in ("1", 4), ("2", 24), ("3", 44):
        page.keyboard.press(key)
        stroke(page, column, 40)
    page.locator("#figures .headline", has_text="100%").wait_for()

    page.keyboard.press("i")
    page.mouse.click(*on_screen(page, 30.5, 20.5))
    page.locator("#pixel h2", has_text=f"Column 30, row 20: {markup}").wait_for()
    page.get_by_role("tab", name="Decide").click()
    page.fill("#reject", "0.6")
    page.wait_for_selector("#legend >> text=Rejected")
    page.click("#save")
    page.click("#save-all")
    page.wait_for_selector("#job progress")
    assert "--reject 0.6" in page.inner_text("#saved pre")
    assert (read_raster("scene-studio/saved-1/map.tif") == np.repeat([2, 1, 3], 20)).all()
    assert sorted(path.name for path in Path().iterdir()) == ["scene-studio", "scene.tif"]
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_nothing_is_lost_to_a_reload_another_tab_or_a_killed_server(start, visit, browser):
    server, address = start()
    page = visit(address)
    for name, column in ("forest", 4), ("water", 24):
        add_class(page, name)
        stroke(page, column, 4)
    page.reload()
    assert class_at(page, 30, 50) == "water" and strokes(page) == [1, 1]

    other = visit(address)
    stroke(other, 4, 24)
    stroke(page, 4, 44)
    assert "Another tab" in page.inner_text("#message") and strokes(page) == [2, 1]
    assert "not kept" in page.inner_text("#kept")
    page.click("#again")
    page.wait_for_selector(IDLE)
    assert strokes(page) == [3, 1]

    server.kill()
    server.wait()
    stroke(page, 10, 14)
    assert "does not answer" in page.inner_text("#message") and "not kept" in page.inner_text("#kept")
    new_address = start()[1]
    page = visit(new_address)
    assert strokes(page) == [3, 1]
    page.keyboard.press("Control+z")
    page.wait_for_selector(IDLE)
    assert strokes(page) == [2, 1]

    root, old_token = re.match("http://127.0.0.1:[0-9]+", new_address)[0], address.split("/")[3]
    stranger = browser.new_page()
    assert [stranger.goto(f"{root}/{path}").status for path in ("", f"{old_token}/")] == [403, 403]
    # To a browser, this other name of the same server is another origin.
    stranger.goto(root.replace("127.0.0.1", "localhost"))
    assert stranger.request.get(f"{new_address}state", headers={"Origin": stranger.url[:-1]}).status == 403
    stranger.close()
