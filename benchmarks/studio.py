"""The studio in a real browser: from the end of a stroke to the redrawn view."""

import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.files import POSTERIORI, cached_scene

CLASSES, STROKES = 6, 24
IDLE = "#stage[aria-busy=false]"
# The stage is busy until the step is on disk and every tile in sight shows the new model.
STOPWATCH = """() => {
    const stage = document.querySelector("#stage");
    window.redrawn = new Promise((resolve) => addEventListener("pointerup", ({ timeStamp }) => {
        const check = () => stage.ariaBusy === "false" && resolve(performance.now() - timeStamp);
        new MutationObserver(check).observe(stage, { attributes: true });
    }, { once: true }));
}"""


@dataclass(frozen=True)
class Studio:
    TITLE = (
        f"The studio on the 30-megapixel scene, in Chromium at 1366 × 768. Each redraw is the median of {STROKES} "
        f"strokes of {CLASSES} classes."
    )
    COLUMNS = ("Address", "First view", "Redraw, whole scene", "Redraw, full size", "Memory")

    name: str
    compress: str

    def run(self, quick):
        if not (chromium := shutil.which("chromium")):
            return ["needs chromium", *[""] * 4]
        from playwright.sync_api import sync_playwright

        scene = cached_scene(600 if quick else 5490, self.compress)[0]
        with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            page.set_viewport_size({"width": 1366, "height": 768})
            start = time.perf_counter()
            command = [POSTERIORI, "studio", scene, "-o", folder, "--no-browser"]
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            ) as server:
                try:
                    address = server.stdout.readline().split()[-1]
                    printed = time.perf_counter() - start
                    page.goto(address)
                    page.wait_for_selector(IDLE)
                    shown = time.perf_counter() - start
                    redraws = list(paint(page))
                    status = Path(f"/proc/{server.pid}/status").read_text()
                finally:
                    server.terminate()
        megabytes = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
        return [
            f"{printed:.1f} s",
            f"{shown:.1f} s",
            *(f"{each:.0f} ms" for each in redraws),
            f"{megabytes:.0f} MB",
        ]


def paint(page):
    rng = np.random.default_rng(0)
    for k in range(CLASSES):
        page.fill("#new-class", f"class {k + 1}")
        page.keyboard.press("Enter")
        page.wait_for_selector(f"#classes li >> nth={k}")
    page.keyboard.press("Escape")
    for zoom in "f", "+++++":
        page.keyboard.type(zoom)
        times = []
        for stroke in range(STROKES):
            page.wait_for_timeout(500)  # a person's pause, in which the accuracy is measured
            page.wait_for_selector(IDLE)
            page.keyboard.press(str(stroke % CLASSES + 1))
            start = rng.uniform((400, 200), (900, 650))
            page.mouse.move(*start)
            page.mouse.down()
            page.mouse.move(*start + rng.uniform(-70, 70, 2), steps=8)
            page.evaluate(STOPWATCH)
            page.mouse.up()
            times.append(page.evaluate("window.redrawn"))
        yield median(times)
