"""Ten tables of UCI and Statlog. The forest has 200 trees, and gets each category as a column."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import posteriori as po


class Table(NamedTuple):
    """`split` gives the training and the test rows from their numbers. Without one, there are five folds."""

    name: str
    target: str = "Class"
    split: Callable | None = None


FOLDER = "tables"
COLUMNS = {"Default": ".1f", "Forest": ".1f", "Default's log loss": ".3f", "Forest's log loss": ".3f"}
SETS = {
    "Satellite": Table("Satellite.csv", "classes", lambda i: (i < 4435, i >= 4435)),
    "DNA": Table("DNA.csv", split=lambda i: (i < 2000, i >= 2000)),
    "Letter": Table("LetterRecognition.csv", "lettr", lambda i: (i < 16000, i >= 16000)),
    "House votes": Table("HouseVotes84.csv"),
    "Breast cancer": Table("BreastCancer.csv"),
    "Ionosphere": Table("Ionosphere.csv"),
    "Soybean": Table("Soybean.csv"),
    "WDBC": Table("WDBC.csv"),
    "Skin": Table("Skin.csv", split=lambda i: (i % 12 == 0, i % 12 == 6)),
    "Spambase": Table("Spambase.csv", split=lambda i: (i % 3 != 2, i % 3 == 2)),
}


def measure(path, case, scratch):
    frame = pd.read_csv(path).drop(columns="Id", errors="ignore")
    labels = frame.pop(case.target)
    y, fold = pd.factorize(labels, sort=True)[0], labels.groupby(labels).cumcount().to_numpy() % 5
    splits = [case.split(np.arange(len(y)))] if case.split else [(fold != k, fold == k) for k in range(5)]
    truth = np.concatenate([y[test] for _, test in splits])
    contenders = (
        (po.BayesClassifier(), frame),
        (RandomForestClassifier(200, n_jobs=-1, random_state=0), pd.get_dummies(frame).astype(float)),
    )
    accuracies, losses = [], []
    for estimator, X in contenders:
        posteriors = np.vstack(
            [estimator.fit(X[train], y[train]).predict_proba(X[test]) for train, test in splits]
        )
        accuracies.append(100 * np.mean(posteriors.argmax(axis=1) == truth))
        losses.append(-np.log(posteriors[np.arange(len(truth)), truth].clip(1e-6)).mean())
    return *accuracies, *losses
