"""The studio's server, driven as its page drives it."""

import time

import numpy as np

from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.web.opening import open_workspace
from posteriori.web.routes import application


class Refused(Exception):
    pass


class Painter:
    def __init__(self, inputs, labels=None, *, model=None, folder="work", unlabelled=None, **reading):
        labelling = LabelOptions(labels, unlabelled=unlabelled)
        self.work = open_workspace(inputs, ReadOptions(**reading), labelling, model, folder)
        app = application(self.work)
        app.testing = True  # so that what would be an internal error fails the test
        self.client = app.test_client()
        self.state = self.get("state")

    def _answer(self, response):
        if response.status_code != 200:
            raise Refused(f"{response.status_code}: {response.json['error']}")
        return response

    def get(self, path):
        return self._answer(self.client.get(path)).json

    def post(self, path, **body):
        answer = self._answer(self.client.post(path, json={"revision": self.state["revision"]} | body)).json
        self.state = (
            (answer or {}).get("state", self.state) if path not in ("train", "cancel") else self.state
        )
        return answer

    def key(self, name):
        if name not in [each["name"] for each in self.state["classes"]]:
            self.post("add-class", name=name)
        return next(each["key"] for each in self.state["classes"] if each["name"] == name)

    def box(self, name, left, top, right, bottom, image=0):
        """Paint a rectangle or, without a name, erase one."""
        corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
        return self.post("paint", key=name and self.key(name), image=image, points=corners)

    def tile(self, layer, level=0, column=0, row=0, image=0, bands=(0, 1, 2)):
        """Rows × columns × RGBA, and the headers, once it is complete."""
        path = f"images/{image}/{layer}/{level}/{column}/{row}"
        while True:
            response = self._answer(self.client.get(path, query_string={"band": list(bands)}))
            if response.headers["Tile-Partial"] == "0":
                width = int(response.headers["Tile-Width"])
                return np.frombuffer(response.data, np.uint8).reshape(-1, width, 4), response.headers

    def names(self, *place, image=0):
        """A tile of the map, as the names of its classes."""
        model, pixels = self.get(f"images/{image}/model"), self.tile("map", *place, image=image)[0]
        names = np.full(pixels.shape[:2], "", object)
        for each in [*model["classes"], {"name": "rejected", "colour": model["colours"]["rejected"]}]:
            names[(pixels == list(bytes.fromhex(each["colour"][1:] + "ff"))).all(axis=2)] = each["name"]
        return names

    def finish(self):
        while (job := self.get("job"))["state"] == "running":
            time.sleep(0.05)
        return job

    def save(self):
        self.post("save", labels_only=False)
        job = self.finish()
        assert job["state"] == "done", job["error"]
        return job
