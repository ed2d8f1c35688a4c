"""What the page can ask for."""

import re
from collections.abc import Callable
from typing import Any, cast

import shapely
from flask import Flask, Response, abort, jsonify, request, send_file
from werkzeug.exceptions import HTTPException

from posteriori.errors import InputError
from posteriori.web import advice, records, requests, saving
from posteriori.web.drawing import Drawing, Edit, stroke
from posteriori.web.fits import Kind
from posteriori.web.journal import ConflictError, controls_step, edit_step
from posteriori.web.layers import Drawn, draw_image
from posteriori.web.pyramid import MOST_LEVELS, SIDE, Place, level_grid
from posteriori.web.records import Record
from posteriori.web.requests import below, field, optional
from posteriori.web.workspace import Workspace

MOST_BYTES = 2**20
LEAST_RADIUS = 0.75  # in pixels: a dab then covers the centre of one
# The report has its own styles, script and pictures inside it, and gets no way to the studio.
REPORT_POLICY = (
    "sandbox allow-scripts; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)
# Windows may have other types on record, and a browser refuses a module of the wrong one.
TYPES = {"js": "text/javascript", "css": "text/css"}


def application(work: Workspace) -> Flask:
    app = Flask(__package__)
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES
    for add in _add_page, _add_views, _add_steps, _add_jobs:
        add(app, work)

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[Record, int]:
        return {"error": str(error)}, 409 if isinstance(error, ConflictError) else 400

    @app.errorhandler(HTTPException)
    def fail(error: HTTPException) -> tuple[Record, int]:
        return {"error": error.description}, error.code or 500

    return app


def _image(work: Workspace, number: int) -> int:
    return below(number, len(work.images.names), "image")


def _add_page(app: Flask, work: Workspace) -> None:
    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.after_request
    def with_type(response: Response) -> Response:
        if response.status_code == 200 and (kind := TYPES.get(request.path.rpartition(".")[2])):
            response.mimetype = kind
        return response

    @app.get(f"/saved/<name>/{saving.REPORT}")
    def report(name: str) -> Response:
        if (
            not re.fullmatch("saved-[0-9]{1,9}", name)
            or not (path := work.folder / name / saving.REPORT).is_file()
        ):
            abort(404)
        response = send_file(path.absolute())
        response.headers["Content-Security-Policy"] = REPORT_POLICY
        return response


def _add_views(app: Flask, work: Workspace) -> None:
    @app.get("/state")
    def state() -> Record:
        return records.of_state(work, work.state)

    @app.get("/images/<int:image>")
    def about_image(image: int) -> Record:
        return records.of_image(work, _image(work, image))

    @app.get("/images/<int:image>/model")
    def about_model(image: int) -> Response:
        return jsonify(records.of_model(work, _image(work, image)))

    @app.get("/images/<int:image>/pixel/<int(max=1000000000):x>/<int(max=1000000000):y>")
    def about_pixel(image: int, x: int, y: int) -> Record:
        return records.of_pixel(work, _image(work, image), x, y)

    @app.get("/images/<int:image>/places")
    def places(image: int) -> Response:
        return jsonify(advice.where_next(work, _image(work, image)))

    @app.get("/accuracy")
    def accuracy() -> Response:
        return jsonify(records.of_accuracy(work))

    @app.get(
        "/images/<int:image>/<any(image, map, confidence, novelty):layer>/<int:level>/<int:column>/<int:row>"
    )
    def tile(image: int, layer: str, level: int, column: int, row: int) -> Response:
        """As raw RGBA, since packing a picture for this short way would take longer than scoring it."""
        pixels, partial, preview = _draw(work, _image(work, image), layer, Place(level, column, row))
        flags = {"Tile-Width": pixels.shape[1], "Tile-Partial": partial, "Tile-Preview": preview}
        headers = {name: str(int(value)) for name, value in flags.items()}
        return Response(pixels.tobytes(), headers=headers, mimetype="application/octet-stream")


def _draw(work: Workspace, image: int, layer: str, place: Place) -> Drawn:
    mapper = (
        None if layer == "image" else work.novelty() if layer == "novelty" else work.require_shown().mapper
    )
    scene = work.images.scene(image, mapper.model if mapper else None)
    grid = level_grid(scene.grid, below(place.level, MOST_LEVELS, "level"))
    below(place.column * SIDE, grid.width, "column")
    below(place.row * SIDE, grid.height, "row")
    if layer == "image":
        bands = [below(band, len(scene.features), "band") for band in request.args.getlist("band", int)]
        below(abs(len(bands) - 3), 1, "band")
        return draw_image(work.images, image, place, bands)
    if mapper is None:
        raise InputError("This layer needs labels. Paint two classes first.")
    draw = {"map": mapper.draw_map, "confidence": mapper.draw_confidence, "novelty": mapper.draw_novelty}
    return draw[layer](image, place)


def _add_steps(app: Flask, work: Workspace) -> None:
    def step(make: Callable[[Drawing], dict[str, Any]]) -> Record:
        return records.of_step(work, *work.step(field("revision", int), make))

    def edit(make: Callable[[Drawing], Edit]) -> Record:
        return step(lambda drawing: edit_step(make(drawing)))

    @app.post("/paint")
    def paint() -> Record:
        image, radius = _image(work, field("image", int)), optional("radius", float)
        grid, (across, down) = work.images.frame(image)
        bounds = shapely.box(0, 0, grid.width * across, grid.height * down)
        if radius is not None:
            radius = min(max(radius, LEAST_RADIUS * max(across, down)), bounds.length)
        polygon = stroke(requests.points(), radius).intersection(bounds)
        if not polygon.area:
            raise InputError("That stroke covers nothing of the image. Paint inside it.")
        return edit(lambda drawing: drawing.paint(work.images.names[image], optional("key", int), polygon))

    @app.post("/add-class")
    def add_class() -> Record:
        return edit(
            lambda drawing: drawing.add_class(field("name", str), for_pictures=work.images.are_pictures)
        )

    @app.post("/change-class")
    def change_class() -> Record:
        return edit(
            lambda drawing: drawing.change_class(field("key", int), field("name", str), field("colour", str))
        )

    @app.post("/remove-class")
    def remove_class() -> Record:
        return edit(lambda drawing: drawing.remove_class(field("key", int)))

    @app.post("/clusters")
    def clusters() -> Record:
        image, count = _image(work, field("image", int)), field("count", int)
        return edit(lambda drawing: advice.from_clusters(work, drawing, image, count))

    @app.post("/<any(undo, redo):way>")
    def go(way: str) -> Record:
        return step(lambda _: {way: True})

    @app.post("/controls")
    def controls() -> Record:
        return step(lambda _: controls_step(requests.controls()))


def _add_jobs(app: Flask, work: Workspace) -> None:
    @app.get("/job")
    def job() -> Response:
        return jsonify(work.job and work.job.record())

    @app.post("/show")
    def show() -> Record:
        work.prefer(cast(Kind, field("kind", str)))
        return {}

    @app.post("/train")
    def train() -> Response:
        work.train(field("revision", int))
        return job()

    @app.post("/save")
    def save() -> Record:
        return work.save(field("revision", int), labels_only=field("labels_only", bool))

    @app.post("/cancel")
    def cancel() -> Response:
        work.cancel()
        return job()
