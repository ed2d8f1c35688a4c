"""Accuracy of the default on ten public tables, from the raw files."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import posteriori as po

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

# The target, the training rows (None for five folds), and the best accuracy of LDA, QDA and naive Bayes.
TABLES = {
    "Satellite": ("classes", lambda i: (i < 4435, i >= 4435), 84.8),
    "DNA": ("Class", lambda i: (i < 2000, i >= 2000), 94.1),
    "LetterRecognition": ("lettr", lambda i: (i < 16000, i >= 16000), 87.5),
    "HouseVotes84": ("Class", None, 95.6),
    "BreastCancer": ("Class", None, 95.9),
    "Ionosphere": ("Class", None, 88.9),
    "Soybean": ("Class", None, 93.9),
    "WDBC": ("Class", None, 95.4),
    "Skin": ("Class", lambda i: (i % 12 == 0, i % 12 == 6), 98.5),
    "Spambase": ("Class", lambda i: (i % 3 != 2, i % 3 == 2), 89.6),
}


def held_out(path, target, split, folder):
    header, *lines = path.read_text().splitlines(keepends=True)
    y = pd.read_csv(path)[target]
    fold = y.groupby(y).cumcount().to_numpy() % 5
    results = []
    for parts in [split(np.arange(len(y)))] if split else [(fold != f, fold == f) for f in range(5)]:
        for name, rows in zip(["train.csv", "test.csv"], parts, strict=True):
            (folder / name).write_text(header + "".join(np.array(lines)[rows]))
        model = po.train(folder / "train.csv", target=target, ignore=["Id"] * ("Id" in header))
        po.classify(
            model, folder / "test.csv", folder / "out.csv", probabilities=folder / "out.csv", overwrite=True
        )
        results.append(pd.read_csv(folder / "out.csv"))
    result, labels = pd.concat(results), sorted(set(y))
    loss = log_loss(result[target], result[[f"p_{label}" for label in labels]], labels=labels)
    return 100 * np.mean(result[target] == result["predicted"]), loss


@pytest.mark.slow
def test_default_beats_a_random_forest(data, tmp_path):
    results = {
        name: held_out(data / "tables" / f"{name}.csv", target, split, tmp_path)
        for name, (target, split, _) in TABLES.items()
    }
    accuracy, loss = np.mean(list(results.values()), axis=0)
    print(results, accuracy, loss)
    assert [name for name, (*_, best) in TABLES.items() if results[name][0] < best - 1] == []
    assert accuracy >= 95.8  # a forest has 95.2
    assert loss <= 0.125
