"""Columns of free text, alone and beside others, through each command."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB

import posteriori as po

pytestmark = pytest.mark.filterwarnings("ignore::posteriori.PosterioriWarning")
WORDS = np.array([f"{a}{b}" for a in ("al", "be", "ga", "de", "om", "zé") for b in "abcdefghijklmnopqrst"])


def notes(n, seed, telling=1.0):
    """A dose, a site and a note, each of which says a little about the outcome."""
    rng, tilt = np.random.default_rng(seed), np.random.default_rng(0).normal(0, 0.35 * telling, len(WORDS))
    y, shares = rng.integers(0, 2, n), np.exp([-tilt, tilt])
    texts = [" ".join(rng.choice(WORDS, rng.integers(5, 12), p=shares[k] / shares[k].sum())) for k in y]
    site = np.array(["north", "south", "east"])[(y + (rng.random(n) < 0.7) * rng.integers(0, 3, n)) % 3]
    outcome = np.array(["well", "ill"])[y]
    return pd.DataFrame({"dose": rng.normal(1e4 + 1.6 * y), "note": texts, "site": site, "outcome": outcome})


def accuracy(model, table):
    return np.mean(po.classify(model, table)["predicted"] == table["outcome"])


def test_text_alone_equals_scikit_learns_pipeline():
    old, new = notes(300, 0), notes(50, 1)
    ours = po.BayesClassifier("multinomial").fit(old[["note"]], old["outcome"])
    counter = CountVectorizer().fit(old["note"])
    theirs = MultinomialNB().fit(counter.transform(old["note"]), old["outcome"])
    shouted = new.assign(note=new["note"].str.upper().str.replace(" ", ", ") + " Unheard-of!")
    np.testing.assert_allclose(
        ours.predict_proba(shouted), theirs.predict_proba(counter.transform(new["note"]))
    )
    assert ours.feature_names_in_.tolist() == ["note"]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder, old = tmp_path_factory.mktemp("text"), notes(600, 0)
    old.loc[::15, "dose"], old.loc[::17, "note"] = np.nan, None
    old.loc[3:4, "note"] = "ala alb Mrs Quimby, ring 07700900123"
    old.loc[5:8, "note"] += [f" 0770090045{i}" for i in range(4)]
    old.to_csv(folder / "old.csv", index=False)
    notes(1500, 1).to_csv(folder / "new.csv", index=False)
    po.train(
        folder / "old.csv", target="outcome", output=folder / "model.json", report=folder / "report.html"
    )
    return folder


def test_text_adds_to_the_other_columns(mixed):
    old, new = pd.read_csv(mixed / "old.csv"), pd.read_csv(mixed / "new.csv")
    parts = [
        po.train(old, target="outcome", ignore=each, method="naive") for each in ("note", ["dose", "site"])
    ]
    both = accuracy(mixed / "model.json", new)
    assert both > max(accuracy(part, new) for part in parts) + 0.03
    assert abs(po.load(mixed / "model.json").summary["held_out"]["accuracy"] - both) < 0.05


def test_text_that_says_nothing_costs_little():
    old, new = notes(400, 0, telling=0), notes(3000, 1, telling=0)
    without = po.train(old, target="outcome", ignore="note", method="naive")
    assert accuracy(po.train(old, target="outcome"), new) > accuracy(without, new) - 0.02


def test_rare_words_and_long_numbers_stay_out_of_the_file(mixed):
    saved = (mixed / "model.json").read_text("utf-8").lower()
    assert "note: zéa" in saved and "note: ###########" in saved
    assert "quimby" not in saved and "07700900" not in saved


def test_every_command_takes_the_model(mixed, run):
    model, new = mixed / "model.json", mixed / "new.csv"
    assert (
        run("classify", model, new, "-o", mixed / "out.csv", "--probabilities", mixed / "out.csv").code == 0
    )
    found = pd.read_csv(mixed / "out.csv")
    assert po.assess(new, model=model)["accuracy"]["value"] == pytest.approx(
        np.mean(found.predicted == found.outcome)
    )
    case = po.inspect(model, new, row=2)["case"]
    assert case["classes"][0]["posterior"] == pytest.approx(found["p_ill"][1])
    capped = po.calibrate(model, new, positive="ill", miss=0.1)
    with pytest.raises(po.InputError, match="Novelty cannot judge free text"):
        po.calibrate(model, new, novelty=0.01)
    assert capped.rule.threshold.rate <= 0.1
    po.sample(model, 300, mixed / "drawn.csv", seed=0)
    assert accuracy(model, pd.read_csv(mixed / "drawn.csv").rename(columns={"class": "outcome"})) > 0.7
    assert "free text" in run("inspect", model).out


@pytest.mark.parametrize("method", ["naive", "pooled", "maxlik", "logistic", "forest", "fisher", "student"])
def test_named_methods_take_text_beside_other_columns(method):
    assert accuracy(po.train(notes(300, 0), target="outcome", method=method), notes(500, 1)) > 0.75


def test_copies_of_a_message_are_held_out_together():
    table = pd.concat([notes(120, 0, telling=0)[["note", "outcome"]]] * 4)
    model = po.train(table, target="outcome", method="multinomial")
    assert model.features.words and model.summary["held_out"]["accuracy"] < 0.62


def test_a_few_phrases_are_categories():
    answers = np.array(["I do not agree at all", "I agree on the whole", "I would rather not say"])
    table = pd.DataFrame({"answer": answers[np.arange(90) % 3], "outcome": np.arange(90) % 3})
    assert po.train(table, target="outcome", method="naive").features[0].levels


def test_the_default_finds_spam(data):
    messages = pd.read_csv(data / "tables/SMS.csv")
    new = np.arange(len(messages)) % 3 == 2
    found = po.classify(po.train(messages[~new], target="label"), messages[new])
    assert f1_score(found["label"], found["predicted"], pos_label="spam") >= 0.94


def test_rows_that_share_a_text_are_held_out_together():
    rng = np.random.default_rng(0)
    table = notes(100, 0, telling=0).iloc[rng.integers(0, 100, 800)].assign(dose=rng.normal(size=800))
    model = po.train(table, target="outcome", ignore="site", method="naive")
    assert model.features.words and model.summary["held_out"]["accuracy"] < 0.65
    assert "'note' repeats some texts" in " ".join(model.summary["notes"])


@pytest.mark.parametrize("estimator", [False, True])
def test_a_word_of_one_patient_stays_out_of_the_model(estimator):
    table = notes(160, 0).assign(patient=np.arange(160) // 4)
    table["note"] += [f" zq{WORDS[i]}" for i in table["patient"]]
    if estimator:
        model = (
            po.BayesClassifier("naive").fit(table[["note"]], table["outcome"], groups=table["patient"]).model_
        )
    else:
        model = po.train(table, target="outcome", group="patient", method="naive")
    assert model.features.words and not any("zq" in name for name in model.features.names)


def test_names_are_no_text_unless_the_column_says_so():
    table = notes(300, 0)
    table["note"] = [" ".join(text.title().split()[:3]) for text in table["note"]]
    model = po.train(table.rename(columns={"note": "applicant"}), target="outcome", method="naive")
    assert not model.features.words and "put the word 'text' in its name" in " ".join(
        model.summary["warnings"]
    )
    assert po.train(
        table.rename(columns={"note": "applicant text"}), target="outcome", method="naive"
    ).features.words


def test_text_in_another_language_is_refused(mixed):
    with pytest.raises(po.InputError, match="no word that the model knows"):
        po.classify(mixed / "model.json", notes(100, 1).assign(note="ein ganz anderer Text"))


def test_partial_fit_refuses_text():
    table = notes(100, 0)
    with pytest.raises(po.InputError, match="HashingVectorizer"):
        po.BayesClassifier("multinomial").partial_fit(
            table[["note"]], table["outcome"], classes=["ill", "well"]
        )


def test_a_file_of_one_column_is_not_split_at_its_spaces(tmp_path):
    model = po.train(notes(200, 0)[["note", "outcome"]], target="outcome", method="multinomial")
    (tmp_path / "new.csv").write_text("note\nala alb alc\nbea beb bec\ngaa\n")
    po.classify(model, tmp_path / "new.csv", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["note"].tolist() == ["ala alb alc", "bea beb bec", "gaa"]
