"""Tables as people save them: read, classified and written."""

import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import posteriori as po
from posteriori.data.labelling import label
from posteriori.data.opening import open_data
from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.io.table import delimited, readers
from posteriori.threads import Workers

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")

CLEAN = "a,b,kind,class\n1.5,2,red,x\n-0.25,,blue,y\n3,4e3,red,x\n"
EXPECTED = [[1.5, 2, 1], [-0.25, np.nan, 0], [3, 4000, 1]]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="t.csv"):
    with open(name, "wb") as file:  # noqa: PTH123
        file.write(text if isinstance(text, bytes) else text.encode())
    return name


def read(path, **options):
    data = label(open_data(path, ReadOptions()), LabelOptions(target="class", **options), Workers(1))
    return data, data.rows().X


def blobs(names=("x", "y"), n=60):
    rng, y = np.random.default_rng(0), np.arange(n) % len(names)
    a, b = rng.normal(size=(2, n)) + 10 * y
    return pl.DataFrame({"a": a, "b": b, "class": np.array(names)[y]})


def trained(frame=None, **options):
    (blobs() if frame is None else frame).write_csv("train.csv")
    return po.train("train.csv", target="class", **{"method": "maxlik"} | options)


def classified(model, path, output="out.csv", **options):
    return po.classify(model, path, output, overwrite=True, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Trial 7, by class\nclass,,,\n\n" + CLEAN,
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("red", '"RED "', 1).replace("class", "Class"),
        *(CLEAN.replace(",,", f",{gap},") for gap in ("NA", "n/a", "?", '""', "NaN")),
    ],
)
def test_untidy_files_equal_the_clean_one(text):
    data, X = read(saved(text))
    np.testing.assert_array_equal(X, EXPECTED)
    assert data.features.names == ["a", "b", "kind"] and data.classes.names == ("x", "y")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-0.25", "oops"), "line 3, column 'a': 'oops'"),
        ("Title\n\n" + CLEAN.replace("1.5", "oops"), "line 4, column 'a'"),
        (CLEAN.replace("1.5", "TRUE"), "line 2, column 'a'"),
        (CLEAN.replace("4e3", "-inf"), "line 4, column 'b'.*infinite"),
        ("a;class\n1,5;x\n2,5;x\n1.25;y\n", "line 4, column 'a'.*decimal comma"),
        (CLEAN.replace("1.5", "1,5"), "line 2 has 5 cells"),
        (CLEAN.replace(",,", ","), "line 3 has 3 cells"),
        (CLEAN.replace("blue", '"blue'), "line 3: a quote"),
        (CLEAN.replace("a,b", "a,a"), "two columns named 'a'"),
        (CLEAN.replace("class", "klass"), "Did you mean 'klass'"),
        (CLEAN.replace("red", "rosé").encode("cp1252"), "not UTF-8"),
        ("1,2\n3,4\n", "not a header"),
        ("a,class\n", "no rows"),
        ("", "empty"),
    ],
)
def test_doubtful_files_are_refused(text, message):
    with pytest.raises(po.InputError, match=message):
        read(saved(text))


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx"])
def test_damaged_files_are_refused(name):
    with pytest.raises(po.InputError, match="Cannot read"):
        read(saved(CLEAN, name))


def test_skipped_rows_are_counted():
    notes = " ".join(read(saved("Title\n" + CLEAN + "\n,,,\n5,6,red,\n"))[0].summary["notes"])
    assert all(part in notes for part in ("1 row skipped above", "2 rows skipped for", "1 row left out"))


def test_batches_may_end_within_quotes(monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_CELLS", 1)
    rows = [f'{i},"one\r\n""two"", three"\n' if i < 2000 else f"{i},plain\n" for i in range(5000)]
    batches = list(readers.open_table(saved("n,note\n" + "".join(rows))).batches())
    assert np.concatenate([each.numbers("n") for each in batches]).tolist() == list(range(5000))
    assert batches[0].frame["note"][0] == 'one\r\n"two", three' and batches[-1].lines[-1] == 7001


def test_a_small_table_may_have_a_blank_corner():
    table = readers.open_table(saved("Costs\n,1,2\n1,0,5\n2,1,0\n"))
    assert table.columns == ["column 1", "1", "2"]
    assert next(table.batches()).numbers("2").tolist() == [5, 0]


def test_workbooks_keep_precision_and_row_numbers():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    for row in [], ["Title"], ["a", "b", "class"], [1.2345678e-12, True, 1], [], [2, False, 2]:
        sheet.append(row)
    book.save("t.xlsx")
    data, X = read("t.xlsx")
    assert X.tolist() == [[1.2345678e-12, 1], [2, 0]] and data.classes.labels.tolist() == [1, 2]
    sheet.append(["oops", True, 1])
    book.save("t.xlsx")
    with pytest.raises(po.InputError, match="row 7, column 'a'"):
        read("t.xlsx")


def test_booleans_and_typed_columns():
    assert read(saved("a,b,class\nTRUE,y,1.0\nfalse,n,-1\n"))[1].tolist() == [[1, 1], [0, 0]]
    code = pl.Series(["7", "3"], dtype=pl.Categorical)
    pl.DataFrame({"a": [True, None], "code": code, "class": [4, 9]}).write_parquet("t.parquet")
    data, X = read("t.parquet")
    np.testing.assert_array_equal(X, [[1, 1], [np.nan, 0]])
    assert data.features[1].levels == ("3", "7") and data.classes.ids == (4, 9)


def test_ids_are_pointed_out():
    frame = blobs().with_columns(n=np.arange(60), code=pl.Series([f"P{i}" for i in range(60)]))
    model = trained(frame)
    said = " ".join(model.summary["warnings"])
    assert model.features.names == ["a", "b", "n"] and "--ignore 'n'" in said and "'code' is not used" in said
    assert trained(frame, ignore=["n", "code"]).features.names == ["a", "b"]


def test_groups_are_held_out_whole():
    model = trained(blobs().with_columns(site=np.arange(60) // 5), group="site")
    assert model.features.names == ["a", "b"] and model.summary["units"] == [12, 12]
    assert model.summary["held_out"]["units"] == 12
    with pytest.raises(po.InputError, match="line 3, column 'b': the group is missing"):
        read(saved(CLEAN), group="b")


def test_options_of_the_other_kind_are_refused():
    with pytest.raises(po.InputError, match="--bands does not apply to a table"):
        trained(bands="1")
    with pytest.raises(po.InputError, match="--target does not apply to a scene"):
        po.train("scene.tif", target="class")
    with pytest.raises(po.InputError, match="Say with --target"):
        po.train("train.csv")


@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.parquet"])
def test_columns_match_by_name_and_pass_through(output):
    path = saved('id,B,^.*$,a\n007,10.0,"=2,3",10\n008,0,,NA\n')
    result = classified(trained(), path, output, probabilities="p.csv", confidence=output)
    frame = next(readers.open_table(output).batches()).frame
    assert frame.columns == ["id", "B", "^.*$", "a", "predicted", "confidence"]
    assert [row[:5] for row in frame.rows()] == [
        ("007", "10.0", "=2,3", "10", "y"),
        ("008", "0", None, "NA", "x"),
    ]
    assert pl.read_csv("p.csv").columns == ["p_x", "p_y"]
    assert [each["count"] for each in result["classes"]] == [1, 1]


def test_unseen_categories_are_missing():
    model = trained(blobs().with_columns(kind=pl.Series(["u", "v", "v"] * 20)))
    with pytest.warns(po.PosterioriWarning, match="'kind' has a category not seen in training in 1 row"):
        classified(model, saved("a,b,kind\nNA,NA,w\n?,?,?\n"), probabilities="out.csv")
    np.testing.assert_allclose(pl.read_csv("out.csv")["p_x"], 0.5)


def test_odd_class_names_stay_text(run):
    names = "<script>", "=1+1", 'a"b', "Forêt"
    trained(blobs(names), output="model.json")
    classified(po.load("model.json"), "train.csv")
    assert pl.read_csv("out.csv")["predicted"][:4].to_list() == ["<script>", "'=1+1", 'a"b', "Forêt"]
    for name in "s.csv", "s.parquet":
        assert run("sample", "model.json", "-n", 200, "-o", name, "--seed", 1).code == 0
    (text, drawn), (typed, same) = read("s.csv"), read("s.parquet")
    assert set(text.classes.names) == set(typed.classes.names) == set(names)
    assert drawn.shape == (200, 2) and (drawn == same).all()


def test_unnamed_features_go_by_place():
    model = po.BayesClassifier("maxlik").fit(blobs()[:, :2].to_numpy(), blobs()["class"].to_numpy()).model_
    classified(model, saved("u,v\n0,0\n10,10\n"))
    assert pl.read_csv("out.csv")["predicted"].to_list() == ["x", "y"]
    with pytest.raises(po.InputError, match="exactly 2 columns"):
        classified(model, saved(CLEAN))


def test_a_wrapped_estimator_gets_a_frame():
    def numbers(X):
        assert X["a"].tolist() == [1.5, -0.25, 3] and X["kind"].tolist() == ["red", "blue", "red"]
        return X[["a"]]

    frame = pd.DataFrame({"kind": ["red", "blue", "red"], "a": [1.5, -0.25, 3]})
    model = make_pipeline(FunctionTransformer(numbers), DummyClassifier()).fit(frame, list("xyx"))
    assert classified(model, saved(CLEAN))["classes"][0]["count"] == 3


def test_classifying_imports_neither_pandas_nor_sklearn():
    trained(output="model.json")
    script = """
import sys, posteriori as po
po.classify("model.json", "train.csv", "out.csv", confidence="c.csv")
assert not {"pandas", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
