"""Caps on error rates hold on public tables, over repeated splits."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedShuffleSplit

import posteriori as po

CLASSIFIERS = {"ours": po.BayesClassifier(), "forest": RandomForestClassifier(25, random_state=0)}


@pytest.mark.parametrize("error", ["miss", "false_alarm"])
@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize(("table", "splits"), [("WDBC", 10), ("Spambase", 4)])
@pytest.mark.slow
def test_mean_held_out_rate_is_within_the_cap(data, table, splits, classifier, error):
    X = pd.read_csv(data / "tables" / f"{table}.csv")
    y = X.pop("Class")
    positive = y.value_counts().idxmin()  # malignant, and spam
    rule, rates = po.NeymanPearson(positive, **{error: 0.05}), []
    for seed, (train, test) in enumerate(
        StratifiedShuffleSplit(splits, test_size=0.4, random_state=0).split(X, y)
    ):
        decider = po.DecisionClassifier(CLASSIFIERS[classifier], rule, random_state=seed)
        called = decider.fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test]) == positive
        truth = y.iloc[test].to_numpy() == positive
        rates.append([np.mean(~called[truth]), np.mean(called[~truth])])
    miss, false_alarm = np.mean(rates, axis=0)
    print(f"{table}, {classifier}, cap on {error}: miss {miss:.1%}, false alarm {false_alarm:.1%}")
    rate, price = (miss, false_alarm) if error == "miss" else (false_alarm, miss)
    assert rate <= 0.05
    assert price < 0.6  # one answer for every row would also hold the cap
