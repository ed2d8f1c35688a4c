"""What a user would write in place of each command: python command_peers.py CASE FOLDER SCENE LABELS MAP ROWS"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_score


def fitted(table):
    return QuadraticDiscriminantAnalysis(store_covariance=True).fit(table.drop(columns="kind"), table["kind"])


def read(path):
    with rasterio.open(path) as source:
        return source.read()


def main(case, folder, scene, labels, map_, rows):
    folder = Path(folder)
    if case in ("classify-csv", "classify-parquet"):
        form = case.removeprefix("classify-")
        table = getattr(pd, f"read_{form}")(folder / f"all.{form}")
        table["predicted"] = fitted(pd.read_csv(folder / "few.csv")).predict(table.drop(columns="kind"))
        getattr(table, f"to_{form}")(folder / f"peer.{form}", index=False)
    elif case in ("train-csv", "train-quoted-csv"):
        table = pd.read_csv(folder / ("all.csv" if case == "train-csv" else "quoted.csv"))
        if "place" in table:
            table["place"] = table["place"].factorize()[0]
        few = fitted(table) and table.sample(min(len(table), 200_000), random_state=0)
        cross_val_score(QuadraticDiscriminantAnalysis(), few.drop(columns="kind"), few["kind"])
    elif case == "train-scene":
        y = read(labels)[0]
        X, y = read(scene)[:, y > 0].T, y[y > 0]
        cross_val_score(QuadraticDiscriminantAnalysis().fit(X, y), X, y, cv=10)
    elif case == "assess-map":
        truth, given = read(map_).ravel(), read(map_).ravel()
        confusion_matrix(truth, given)
    elif case == "sample-csv":
        qda, rng = fitted(pd.read_csv(folder / "few.csv")), np.random.default_rng(0)
        each = zip(qda.means_, qda.covariance_, rng.multinomial(int(rows), qda.priors_), strict=True)
        pd.DataFrame(np.vstack([rng.multivariate_normal(*one) for one in each])).to_csv(folder / "peer.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])
