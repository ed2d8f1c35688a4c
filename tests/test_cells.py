"""Cells as people type them: dates, thousands marks, units, gaps and codes, and the rows that are no cases."""

import csv
import gzip
import io
import json
from contextlib import nullcontext
from datetime import UTC, date, datetime, time, timedelta
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import posteriori as po
from posteriori.data.labelling import label
from posteriori.data.opening import open_data
from posteriori.data.options import LabelOptions, ReadOptions
from posteriori.data.schema import Schema
from posteriori.io.table import delimited, readers
from posteriori.io.table.costs import read_costs
from posteriori.io.table.frames import Frame
from posteriori.threads import Workers

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")
seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)
EPOCH, nan = datetime(1970, 1, 1), np.nan
MOMENTS = [datetime(2023, 3, 4, 0, 5), datetime(1999, 12, 25, 12, 30), datetime(2024, 2, 29, 23, 59)]
DATES = [each.replace(hour=0, minute=0) for each in MOMENTS]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_batches(monkeypatch):
    """Of 4,000 characters a column."""
    monkeypatch.setattr(delimited, "BATCH_CELLS", 1)


def days(moments):
    return [(each - EPOCH) / timedelta(days=1) for each in moments]


def saved(text, name="t.csv"):
    Path(name).write_text(text, "utf-8", newline="")
    return name


def column(cells, separator=",", name="t.csv", classes="xy", **others):
    """A file with the cells in its column 'a'."""
    labels = [classes[i % len(classes)] for i in range(len(cells))]
    pl.DataFrame({"a": cells, **others, "class": labels}).write_csv(name, separator=separator)
    return name


def read(source):
    data = label(open_data(source, ReadOptions()), LabelOptions(target="class"), Workers(1))
    return data, data.rows().X


def said(data):
    return " ".join(data.summary["notes"] + data.summary["warnings"])


def read_later(training, cells, separator=",", first_separator=","):
    """New cells, as a saved model of the `training` cells reads them."""
    path = column(training * 2, first_separator)
    po.train(path, target="class", method="naive", group="none", output="m.json", overwrite=True)
    table = readers.open_table(column(cells, separator, "new.csv"))
    schema = Schema.of(table, po.load("m.json").features)
    return np.concatenate([schema.read(batch).rows[:, 0] for batch in table.batches()]).tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d-%m-%Y", "%d.%m.%Y", "%d.%m.%y"),
        *("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %d %B %Y"),
        *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.000", "%m/%d/%Y %I:%M %p", "%d.%m.%Y, %H:%M Uhr"),
    ],
)
def test_dates_are_days(spelling):
    data, X = read(column([*(each.strftime(spelling) for each in MOMENTS), "-"]))
    timed = "%M" in spelling
    np.testing.assert_allclose(X[:, 0], [*days(MOMENTS if timed else DATES), nan], rtol=1e-13)
    assert data.features[0].kind == ("datetime" if timed else "date") and "holds dates" in said(data)


@seeded
@given(
    st.lists(st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1)), min_size=1, max_size=4),
    st.integers(-47, 47),
)
def test_any_moment_in_any_zone(moments, quarters):
    zone = f"{'-' if quarters < 0 else '+'}{abs(quarters) // 4:02}:{abs(quarters) % 4 * 15:02}"
    cells = [each.isoformat() + zone for each in moments]
    expected = [datetime.fromisoformat(cell).astimezone(UTC).replace(tzinfo=None) for cell in cells]
    np.testing.assert_allclose(Frame({"a": pl.Series(cells)}).whole.numbers("a"), days(expected), atol=1e-9)


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,159.02", "7.5", "-2,000,000", "12,34,567"], ",", [1159.02, 7.5, -2e6, 1234567]),
        (["1.159,02", "7,5", "1.300"], ";", [1159.02, 7.5, 1300]),
        (["1.159,02", "7,5"], ",", [1159.02, 7.5]),
        (["1 159,02", "2\u202f000", "3\u00a0000"], ";", [1159.02, 2000, 3000]),
        (["1'159.02", "−3"], ";", [1159.02, -3]),
        (["1.300", "787"], ";", [1300, 787]),
        (["1,300", "787"], ",", [1300, 787]),
        (["1,300", "787"], "\t", [1300, 787]),
        (["1,300", "2,125"], ";", [1.3, 2.125]),
        (["1.300", "2.125"], ",", [1.3, 2.125]),
        (["1.300", "2.5", "787"], ";", [1.3, 2.5, 787]),
        (["84 kg", "70.5kg", "NA"], ",", [84, 70.5, nan]),
        (["12%", "0,5 %"], ";", [12, 0.5]),
        (["$84", "-$1,200.50", "($3)", "$-4", "0"], ",", [84, -1200.5, -3, -4, 0]),
        (["1.200,50 €", "EUR 3"], ";", [1200.5, 3]),
        (["21.5 °C", "-3°C"], ",", [21.5, -3]),
        (["1 year", "2 years"], ",", [1, 2]),
        (["5.1 mg/dL", "4 mg/dL"], ",", [5.1, 4]),
        (["-", ".", "-", "–", "3", "4.5"], ",", [nan, nan, nan, nan, 3, 4.5]),
        (["#DIV/0!", "#VALUE!", "#NV", "#REF!", "3", "4"], ",", [nan, nan, nan, nan, 3, 4]),
        (["9:30", "1:15:36 PM", "12:00 am", "30:00:00"], ",", [9.5, 13.26, 0, 30]),
        (["4. März 2023", "25. Dez. 1999", "Feb 2024"], ";", days([*DATES[:2], datetime(2024, 2, 1)])),
        (["12,-", "12,50", "1.700,--", "3,25-"], ";", [12, 12.5, 1700, -3.25]),
        (["12,- €", "9,90 €"], ";", [12, 9.9]),
        (["Fr. 12.-", "Fr. 12.50"], ",", [12, 12.5]),
        (["$(84.00)", " $ -  ", "$1,200.00"], ",", [-84, 0, 1200]),
        (["120 mm Hg", "95 mm Hg"], ",", [120, 95]),
        (["60 mL/min/1.73 m2", "45 mL/min/1.73 m2"], ",", [60, 45]),
        (["1,2 Mio. €", "3 Mio. €"], ";", [1.2, 3]),
        (["1,2 T€", "3 T€"], ";", [1.2, 3]),
        (["1.2023", "1.1998"], ",", [1.2023, 1.1998]),
        (["Nov-23", "Feb-24"], ",", days([datetime(2023, 11, 1), datetime(2024, 2, 1)])),
        (["11.2023", "02.2024"], ";", days([datetime(2023, 11, 1), datetime(2024, 2, 1)])),
        (["1.2.24", "25.12.99"], ";", days([datetime(2024, 2, 1), DATES[1]])),
        (["01.02.2024", "3.4.2024"], ";", days([datetime(2024, 2, 1), datetime(2024, 4, 3)])),
    ],
)
def test_numbers_as_people_type_them(cells, separator, expected):
    np.testing.assert_allclose(read(column(cells, separator))[1][:, 0], expected, rtol=1e-13)


@seeded
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "{} m", "€{}"]),
)
def test_any_number_in_any_notation(cents, marks, form):
    cells = [form.format(f"{each / 100:,.2f}".translate(str.maketrans(",.", marks))) for each in cents]
    assert Frame({"a": pl.Series(cells)}).whole.numbers("a").tolist() == [each / 100 for each in cents]


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (
            ["01/02/2024", "03/04/2024"],
            ",",
            "line 2, column 'a': '01/02/2024' may have the day first or the month",
        ),
        (["13/02/2024", "14/02/2024", "02/15/2024"], ",", "line 4.*another order"),
        (["2024-01-31", "2023-02-29", "2024-01-01"], ",", "line 3.*not a date"),
        (["2024-01-31", "2024-01-01", "soon"], ",", "line 4.*not a date"),
        (["1.300", "2.125"], ";", "line 2.*thousands mark or a decimal mark"),
        (["1,300", "787"], ";", "line 2.*thousands mark or a decimal mark"),
        (["1,300", "2,125"], "\t", "line 2.*thousands mark or a decimal mark"),
        (["1.5", "2.5", "1,23,4"], ",", "line 4.*decimal point"),
        (["7", "<5", "9"], ",", "line 3.*'<5' is a bound"),
        (["<5"] * 30 + [str(i) for i in range(5, 25)], ",", "line 2.*'<5' is a bound"),
        (["not done"] * 30 + [f"{i}.5" for i in range(20)], ",", "line 2.*'not done' is not a number"),
        (
            [*(f"{i} kg" for i in range(60, 80)), "180 lb"],
            ",",
            "line 22.*is in 'lb', in a column of numbers in 'kg'",
        ),
        (["1", "2", "2-", "3"], ";", "line 4.*a grade or a negative number"),
        (["1:00:10", "59:59"], ",", "line 3.*minutes and seconds"),
        (["1:20", "1:40", "1:80"], ",", "line 4.*If they are categories"),
        (["2010-11", "2011-12", "2012-13"], ",", "line 4.*If they are categories"),
        (["true", "false", "true", "2"], ",", "line 5.*'2' is neither true nor false"),
        (["700", "800", "5k"], ",", "line 4.*is in 'k'"),
        (["12%", "15%", "0.2"], ",", "line 4.*share or a percentage"),
    ],
)
def test_doubtful_cells_are_named(cells, separator, message):
    with pytest.raises(po.InputError, match=message):
        read(column(cells, separator))


@pytest.mark.parametrize(
    ("cells", "warned"),
    [
        (["<5", "5-10", ">10"], True),
        (["3a", "3b", "4a"], True),
        (["1 kg", "2 lb", "heavy"], True),
        ([f"{110 + i}/80" for i in range(20)], True),
        (["1st", "2nd", "3rd", "Crew"], False),
        (["+", "-"], False),
        (["1.2.10", "1.3.0", "2.1.12"], True),
        (["Jan 24", "Feb 24"], True),
        (["06:00-14:00", "14:00-22:00"], False),
        (["1 very bad", "2 not so bad", "3 quite good"], False),
    ],
)
def test_labels_with_digits_stay_categories_but_not_in_silence(cells, warned):
    data, _ = read(column(cells * 3, classes="tuvwxyz", b=np.arange(3 * len(cells)) / 2))
    assert sorted(data.features[0].levels) == sorted(cells)
    assert ("If they are measurements" in said(data)) == warned


AMERICAN, BRITISH = ["01/20/2024", "02/03/2024", "05/06/2024"], ["20/01/2024", "03/02/2024", "06/05/2024"]


@pytest.mark.parametrize(
    ("training", "cell", "expected"),
    [
        (AMERICAN, "03/04/2024", days([datetime(2024, 3, 4)])[0]),
        (BRITISH, "03/04/2024", days([datetime(2024, 4, 3)])[0]),
        (AMERICAN, "03.04.2024", days([datetime(2024, 4, 3)])[0]),
        (AMERICAN, "25/04/2024", days([datetime(2024, 4, 25)])[0]),
        (BRITISH, "2024-03-04", days([datetime(2024, 3, 4)])[0]),
        (["20.01.2024", "03.02.2024", "06.05.2024"], "03/04/2024", "may have the day first"),
        (AMERICAN, "45000", "not a date"),
        (["1", "2", "3"], "2024-03-04", "is a date or time"),
        (["84 kg", "70 kg", "61 kg"], "75kg", 75),
        (["84 kg", "70 kg", "61 kg"], "75", 75),
        (["84 kg", "70 kg", "61 kg"], "165 lb", "is in 'lb'"),
        (["$84", "$70", "$61"], "75 €", "is in '€'"),
        (["84", "70", "61"], "165 lb", "is in 'lb'"),
        (["12%", "15%", "3%"], "14", 14),
        (["12%", "15%", "3%"], "0.14", "share or a percentage"),
        (["70%", "95%", "110%"], "1.05", "share or a percentage"),
        (["120 mm Hg", "95 mm Hg", "80 mm Hg"], "170 mm Hg", 170),
        (["AA", "Aa", "aa"], "aa", 2),
        (["EU", "NA", "AS"], "NA", 2),
        (["red", "blue", "NA"], "RED", 1),
    ],
)
def test_one_new_row_is_read_right_or_refused(training, cell, expected):
    if isinstance(expected, str):
        with pytest.raises(po.InputError, match=expected):
            read_later(training, [cell])
    else:
        assert read_later(training, [cell]) == [expected]


def test_a_model_remembers_the_thousands_mark():
    german = ["1.300", "787", "2.450"]
    assert read_later(german, ["1.500"], ";", ";") == [1500]
    with pytest.raises(po.InputError, match="thousands mark"):
        read_later(german, ["1.500"], ",", ";")


def test_the_last_batch_may_settle_the_first(small_batches):
    late = ["03/04/2024"] * 3000 + ["25/04/2024"]
    assert read(column(late))[1][0, 0] == read_later(AMERICAN, late)[0] == days([datetime(2024, 4, 3)])[0]
    late = ["1.300", "787"] * 3000 + ["2.5"]
    assert read(column(late, ";"))[1][0, 0] == read_later(["1", "2", "3"], late, ";")[0] == 1.3


def test_long_tables_equal_short_ones(monkeypatch):
    """Their numbers are parsed as the rows are split, and their batches are kept if there is room."""
    a = [str(i % 997 / 8) if i % 50 else "NA" for i in range(3000)]
    a[2500:2503] = "-", "1,200.5", " 7 "
    code = ["007", "7"] * 600 + ["x", "y"] * 900
    note = ['say "hi", twice', "two\nlines", "plain"] * 1000
    path = column(a, note=note)
    saved(Path(path).read_text() + "\n,,\n99999,,Total\n")
    short, expected = read(path)
    monkeypatch.setattr(delimited, "BATCH_CELLS", 1)
    for room in 0, 10**9:
        monkeypatch.setattr(delimited, "KEPT_BYTES", room)
        data, X = read(path)
        np.testing.assert_array_equal(X, expected)
        assert data.features == short.features and said(data) == said(short)
    assert read(column(code))[0].features[0].levels == ("007", "7", "x", "y")
    with pytest.raises(po.InputError, match="line 3867, column 'a': 'oops'"):
        read(column([*a[:2899], "oops", *a[2900:]], note=note))


@seeded
@given(
    st.lists(st.lists(st.text('a ,"\n', max_size=4), min_size=2, max_size=3), min_size=1, max_size=5),
    st.sampled_from(["\n", "\r\n"]),
)
def test_quoted_cells_equal_the_csv_modules(tmp_path_factory, rows, ending):
    rows, text = [["x" + cell for cell in row] for row in rows], io.StringIO()
    csv.writer(text, lineterminator=ending).writerows([["p", "q", "r"], ["u", "v", "w"], *rows])
    table = readers.open_table(saved(text.getvalue(), tmp_path_factory.mktemp("q") / "t.csv"), "pqr")
    if any(len(row) < 3 for row in rows):
        with pytest.raises(po.InputError, match="has 2 cells"):
            list(table.batches())
    else:
        assert list(map(list, table.head.frame.rows()))[1:] == rows


def test_typed_dates_equal_written_ones():
    cells = {
        "on": [each.date() for each in MOMENTS],
        "at": MOMENTS,
        "hour": [time(9, 30), time(12), None],
        "class": list("xyx"),
    }
    book = openpyxl.Workbook()
    for row in list(cells), *zip(*cells.values(), strict=True):
        book.active.append(row)
    book.save("t.xlsx")
    pl.DataFrame(cells).write_parquet("t.parquet")
    pl.DataFrame(cells).write_csv("t.csv")
    zoned = pd.DataFrame(cells).assign(at=pd.to_datetime(MOMENTS, utc=True).tz_convert("Asia/Tokyo"))
    for source in "t.xlsx", "t.parquet", "t.csv", pl.DataFrame(cells), pd.DataFrame(cells), zoned:
        data, X = read(source)
        np.testing.assert_allclose(X.T, [days(DATES), days(MOMENTS), [9.5, 12, nan]], rtol=1e-13)
        assert [each.kind for each in data.features] == ["date", "datetime", "time"]
    shown = data.features.decode(X[:1])
    assert [each[0] for each in shown.values()] == ["2023-03-04", "2023-03-04T00:05:00", "09:30:00"]
    waits = pd.DataFrame({"wait": pd.to_timedelta(["90min", "2D", None]), "class": list("xyx")})
    np.testing.assert_array_equal(read(waits)[1][:, 0], [1.5, 48, nan])


def visits(n=60, start=date(2020, 1, 1)):
    return pl.DataFrame(
        {
            "on": [start + timedelta(3 * i) for i in range(n)],
            "class": np.where(np.arange(n) < n / 2, "early", "late"),
        }
    )


def test_estimators_take_dates_in_any_form():
    X, y = visits()[["on"]], visits()["class"].to_numpy()
    numbers = X.cast(pl.Int64).to_numpy()
    expected = po.BayesClassifier("pooled").fit(numbers, y).predict_proba(numbers)
    forms = X, pd.DataFrame({"on": X["on"].to_numpy()}), X.select(pl.col("on").dt.strftime("%d.%m.%Y"))
    for training, new in zip(forms, forms[1:] + forms[:1], strict=True):
        np.testing.assert_allclose(po.BayesClassifier("pooled").fit(training, y).predict_proba(new), expected)
        stream = po.BayesClassifier("pooled").partial_fit(training, y, ["early", "late"])
        np.testing.assert_allclose(stream.predict_proba(new), expected, atol=1e-9)


def test_later_dates_are_classified_and_samples_hold_dates():
    model = po.train(visits(), target="class", method="pooled")
    with pytest.warns(po.PosterioriWarning, match="'on' lies outside the span from 2020-01-01 to 2020-06"):
        later = po.classify(model, visits(start=date(2060, 1, 1)))
    assert set(later["predicted"]) == {"late"}
    po.sample(model, 20, "s.csv", seed=0)
    assert set(pl.read_csv("s.csv", try_parse_dates=True)["on"].dt.year()) <= {2019, 2020}


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["AA", "Aa", "aa"], 3),
        (["RrYy", "rryy", "RRYY", "Rryy"], 4),
        (list("AaBbCcDdEe"), 10),
        (["EU", "NA"], 2),
        (["EMEA", "NA", "APAC"], 3),
        (["Ca", "Na", "K"], 3),
        (["M", "m", "F", "f"], 2),
        (["Yes", "YES", "no", "No", "NA"], 2),
        (["AA", "AG", "aa", "ag"], 2),
        (["Y", "N", "NA"], 2),
    ],
)
def test_codes_stay_distinct_as_categories_and_as_classes(cells, levels):
    n = 7 * len(cells)
    assert len(read(column(cells * 7, classes="tuvwxyz"))[0].features[0].levels) == levels
    data, _ = read(column(np.arange(n) / 2, classes=cells))
    assert len(data.classes) == levels == len(np.unique(data.rows().y))


@pytest.mark.parametrize("classes", [["AA", "Aa", "aa"], ["EU", "NA", "AS"]])
def test_codes_stay_distinct_in_assess(classes):
    path = column([i % 3 * 10 + i / 60 for i in range(60)], classes=classes)
    model = po.train(path, target="class", method="pooled")
    po.classify(model, path, "out.csv", probabilities="out.csv")
    assert po.assess(path, model=model)["accuracy"]["value"] == 1
    assert po.assess("out.csv", target="class")["accuracy"]["value"] == 1
    rotated = pl.read_csv("out.csv").with_columns(pl.col("predicted").shift(-1, fill_value=classes[0]))
    assert po.assess(rotated, target="class")["accuracy"]["value"] == 0


@pytest.mark.parametrize("method", ["pooled", "naive", "logistic", "auto"])
def test_the_order_of_the_columns_does_not_change_the_folds(method):
    y = np.arange(200) % 2
    frame = pl.DataFrame(np.random.default_rng(0).normal(y / 2, 1, (3, 200)).T).with_columns(y=y)
    first, second = (po.train(each, target="y", method=method) for each in (frame, frame[:, ::-1]))
    assert first.summary["held_out"]["accuracy"] == second.summary["held_out"]["accuracy"]
    assert second.features.names == first.features.names[::-1]


def test_case_matters_where_it_tells_the_class():
    cells = ["A", "a", "B", "b"] * 30
    assert read(column(cells, classes="xy"))[0].features[0].levels == ("A", "a", "B", "b")
    assert read(column(cells, classes="xxyy"))[0].features[0].levels == ("A", "B")
    fitted = po.BayesClassifier("naive").fit(pl.DataFrame({"a": cells}), [0, 1] * 60)
    assert fitted.predict(pl.DataFrame({"a": ["b", "B"]})).tolist() == [1, 0]


TABLE = "w,h,kind,class\n84,1.5,red,x\n70,2,blue,y\n61,2.5,red,x\n"


@pytest.mark.parametrize(
    ("units", "totals"),
    [
        ("kg,m,,", "215,6,,Total"),
        ("[kg],(m),[-],[-]", "215,6,Summe,"),
        ("kg,m,text,text", "Total,6,,\n71.67,2,,Mean"),
    ],
)
def test_units_and_totals_are_skipped_and_counted(units, totals):
    path = saved(TABLE.replace("class\n", f"class\n{units}\n") + totals)
    for source in path, pd.read_csv(path):
        data, X = read(source)
        assert X.tolist() == [[84, 1.5, 1], [70, 2, 0], [61, 2.5, 1]] and data.classes.names == ("x", "y")
        assert "1 row skipped under the header" in said(data) and "at the end for holding totals" in said(
            data
        )
    model = po.train(path, target="class", method="naive")
    assert sum(each["count"] for each in po.classify(model, path, "out.csv")["classes"]) == 3
    with pytest.raises(po.InputError, match="gives 'w' in 'lb', but the model has it in 'kg'"):
        po.classify(model, saved("w,h,kind\nlb,m,\n150,2,red\n"), "other.csv")


@pytest.mark.parametrize("last", ["90,3,total,y", "90,3,red,total", "90,3,,total"])
def test_a_category_may_be_called_total(last):
    assert len(read(saved(TABLE + last))[1]) == 4


@pytest.mark.parametrize(("last", "rows"), [("Total", 500), ("average", 501)])
def test_the_last_row_may_be_alone_in_its_batch(small_batches, last, rows):
    frame = pl.DataFrame({"a": np.arange(501) / 2, "class": ["average", "good"] * 250 + [last]})
    assert len(read(frame)[1]) == rows


def test_costs_may_have_a_row_of_dashes_and_a_class_called_average():
    path = saved("true,good,poor,average\n,-,-,-\ngood,0,1,1\npoor,1,0,1\naverage,1,1,0\n")
    classes = read(column([1, 2, 3], classes=["average", "good", "poor"], name="c.csv"))[0].classes
    assert list(read_costs(path, classes)) == ["good", "poor", "average"]


def workbook(cells, name="t.xlsx"):
    book = openpyxl.Workbook()
    for row in list(cells), *zip(*cells.values(), strict=True):
        book.active.append(row)
    book.save(name)
    return name


def trained(source):
    return po.train(source, target="class", method="pooled", group="none")


def test_other_columns_show_the_decimal_mark_in_any_kind_of_table():
    cells = {"a": ["1.712", "2.125"], "b": ["5,1 kg", "4,9 kg"], "class": ["x", "y"]}
    pl.DataFrame(cells).write_parquet("t.parquet")
    pl.DataFrame(cells).write_csv("t.csv", separator=";")
    for source in "t.csv", "t.parquet", workbook(cells), pl.DataFrame(cells), pd.DataFrame(cells):
        assert read(source)[1][:, 0].tolist() == [1712, 2125]
    assert read(workbook(cells | {"a": [1.712, 2.125]}))[1][:, 0].tolist() == [1.712, 2.125]


@pytest.mark.parametrize(("separator", "codes"), [(";", ["1.1", "2.1"]), (",", ["1,2", "2,3"])])
def test_codes_do_not_overrule_the_separator(separator, codes):
    with pytest.raises(po.InputError, match="thousands mark or a decimal mark"):
        read(column(["1.712", "2.125"], separator, b=codes))


def test_a_model_of_format_1_reads_numbers_as_it_learnt_them():
    trained(column([1.693, 795, 1.712, 810] * 3)).save("m.json")
    record = json.loads(Path("m.json").read_text())
    path = column(["1.693", "795"], ";")
    assert po.classify(po.load("m.json"), path, "new.csv")["classes"][0]["count"] == 0
    saved(json.dumps(record | {"version": 1, "domain": None}), "m.json")
    assert po.assess(path, model="m.json")["accuracy"]["value"] == 1


@pytest.mark.parametrize(
    "rows",
    ["Poor,4\nGood,6\nAverage,5", "Poor,4\n" * 25 + "Average,4", ",-\nGood,6", "Good,4\nPoor,6\nMax,6"],
)
def test_classify_keeps_every_case(rows):
    model = trained(column(["Poor", "Average", "Good"] * 6, b=np.arange(18) / 2))
    po.classify(model, saved(f"a,b\n{rows}\n"), "out.csv")
    assert len(pl.read_csv("out.csv")) == len(rows.splitlines())


@pytest.mark.parametrize("first", ["pending,pending,,", "unknown,,,", "n.d.,n.d.,,control"])
def test_a_first_row_of_words_is_no_row_of_units(first):
    with pytest.raises(po.InputError, match=r"line 2.*not a number.*square brackets"):
        read(saved(TABLE.replace("class\n", f"class\n{first}\n")))


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("71.67,2,,Mean\n11.6,0.5,,SD", 3),
        ("215,6,,Summe 2024", 3),
        ("61,1.5,,Min\n84,2.5,,Max\n215,6,,Total", 3),
        ("84,2.5,,Max\n299,8.5,,Total", 4),
        ("70,2,,Total knee replacement", 4),
    ],
)
def test_other_last_rows(last, rows):
    assert len(read(saved(TABLE + last))[1]) == rows


def test_a_category_of_any_earlier_batch_is_no_total(small_batches):
    assert len(read(column(np.arange(4001) / 2, classes=["total", *"xy" * 1999, "x"]))[1]) == 4001


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("w (kg)", "lb\n150", "in 'lb', but the model has it without"),
        ("FEV %", "70%\n105%", "shares or percentages"),
        ("w (kg)", "kg\n3", None),
    ],
)
def test_a_unit_that_the_model_lacks(name, cells, message):
    model = trained(pl.DataFrame({name: np.arange(12) / 3, "class": list("xy") * 6}))
    with pytest.raises(po.InputError, match=message) if message else nullcontext():
        po.classify(model, saved(f"{name}\n{cells}\n"), "out.csv")


@pytest.mark.parametrize("name", ["s.csv", "s.parquet"])
def test_a_model_reads_its_own_sample_of_percentages(name):
    model = trained(column([f"{i / 20}%" for i in range(12)]))
    po.sample(model, 10, name, seed=0)
    assert sum(each["count"] for each in po.classify(model, name, "out.csv")["classes"]) == 10


def test_typed_durations_are_hours():
    waits = [timedelta(hours=22), timedelta(hours=25.5, seconds=4.5), None, timedelta(days=400)]
    cells = {"a": waits, "born": [date(1900, 3, 1)] * 4, "class": list("xyxy")}
    frame = pd.DataFrame(cells)
    types = [object, "duration[us][pyarrow]"] if find_spec("pyarrow") else [object]
    for source in workbook(cells), *(frame.astype({"a": each}) for each in types):
        data, X = read(source)
        np.testing.assert_allclose(X[:, 0], [22, 25.50125, nan, 9600])
        assert [each.kind for each in data.features] == ["time", "date"]


@pytest.mark.parametrize("name", ["Id", "ID", "sample_id", "No.", "Sample code number", "Unnamed: 0", "row"])
def test_a_whole_number_that_names_the_row_is_no_feature(name):
    data, _ = read(column(np.arange(40) % 7 / 2, **{name: 1000 + 3 * np.arange(40)}))
    assert data.features.names == ["a"] and f"'{name}' is not used" in said(data)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv.gz", TABLE),
        ("t.data", TABLE),
        ("t.txt", TABLE.replace(",", " ")),
        ("t.txt", TABLE.replace(",", " ").replace(".", ",")),
        ("t.dat", "  " + TABLE.replace(",", "   ").replace("red", '"red"').replace("\n", " \n  ")),
    ],
)
def test_other_kinds_of_text_file(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    assert read(name)[1].tolist() == [[84, 1.5, 1], [70, 2, 0], [61, 2.5, 1]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.data", TABLE.partition("\n")[2], "not a header"),
        ("t.csv.gz", TABLE, "Cannot read"),
        ("t.sav", "", "export it as CSV"),
    ],
)
def test_other_files_get_the_true_cause(name, text, message):
    with pytest.raises(po.InputError, match=message):
        read(saved(text, name))


def test_a_second_sheet_is_named():
    book = openpyxl.Workbook()
    for sheet in book.active, book.create_sheet("2025"):
        for row in ["a", "class"], [1.125, "x"], [787, "y"]:
            sheet.append(row)
    book.save("t.xlsx")
    data, X = read("t.xlsx")
    assert X[:, 0].tolist() == [1.125, 787] and "Only the sheet 'Sheet' is read, and not '2025'" in said(data)


def test_a_cost_file_may_name_the_class_na():
    path = column([i % 2 * 10 + i / 60 for i in range(60)], classes=["EU", "NA"])
    pl.DataFrame({"true": ["NA", "EU"], "EU": [5, 0], "NA": [0, 1]}).write_csv("costs.csv")
    assert po.train(path, target="class", method="pooled", costs="costs.csv").costs.tolist() == [
        [0, 1],
        [5, 0],
    ]
