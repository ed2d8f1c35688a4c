"""Store a model of each method in today's format, with its decisions. Files that exist are never rewritten."""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import posteriori as po
from posteriori.model.file import VERSION
from posteriori.training.methods import METHODS

FOLDER = Path(__file__).parent.parent / "tests" / "stored" / f"format-{VERSION}"
RULES = {
    "cap": {"positive": "b", "miss": 0.2, "control": "average", "novelty": 0.05},
    "costs": {"costs": [[0, 1, 1], [5, 0, 5], [1, 1, 0]], "reject": 0.6},
}


def store(name, model, X, shape=None):
    if not (FOLDER / f"{name}.json").exists():
        model.save(FOLDER / f"{name}.json")
        rows = [[None if np.isnan(value) else value for value in row] for row in X.tolist()]
        shares = None if model.scorer.kind == "discriminant" else model.predict_proba(X).round(9).tolist()
        record = {"rows": rows, "labels": model.predict(X).tolist(), "probabilities": shares}
        if shape:
            record["map"] = po.classify(model, X.reshape(shape)).tolist()
        (FOLDER / f"{name}.expected").write_text(json.dumps(record) + "\n")


def main(scratch):
    FOLDER.mkdir(parents=True, exist_ok=True)
    rng, y = np.random.default_rng(0), np.arange(120) % 3
    numbers = (rng.normal(size=(120, 2)) + np.c_[y, y == 1] * 1.5).round(2)
    mixed = np.c_[numbers, (y + (rng.random(120) < 0.4)) % 3]
    cases = {name: (mixed, {"method": name}) for name in METHODS}
    cases |= {name: (mixed, {"method": "gaussian", **rule}) for name, rule in RULES.items()}
    cases["bernoulli"] = (numbers > 0.7).astype(float), {"method": "bernoulli"}
    cases["multinomial"] = np.abs(numbers).round(), {"method": "multinomial"}
    cases["histogram"] = numbers, {"method": po.Histogram(4)}
    cases["ranked"] = numbers, {"method": po.Ranked(po.Gaussian())}
    for name, (X, options) in cases.items():
        table = pl.DataFrame(X[:, :2]).with_columns(kind=np.array(list("abc"))[y])
        if X.shape[1] == 3:
            table = table.with_columns(colour=np.array(["blue", "green", "red"])[X[:, 2].astype(int)])
        table.write_csv(scratch / "table.csv")
        some = X[:24].copy()
        some[::5, 0] = np.nan
        store(name, po.train(scratch / "table.csv", target="kind", **options), some)

    mask = (np.indices((40, 40)) // 10).sum(axis=0) % 2 + 1
    Image.fromarray(rng.normal(90 + 30 * mask, 20).clip(0, 255).astype(np.uint8)).save(scratch / "image.png")
    Image.fromarray(mask.astype(np.uint8)).save(scratch / "mask.png")
    model = po.train(
        scratch / "image.png", scratch / "mask.png", method="maxlik", scales=[1], normalize=True, smooth=1
    )
    store("context", model, model.sample(24, 0)[0].round(3))

    scene = rng.normal(np.dstack([mask, -mask])[:24, :24], 1).round(2)
    store("neighbourhood", po.train(scene, mask[:24, :24]), scene.reshape(-1, 2), scene.shape)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
