"""The verdict, its figures and its cautions, in the words that the terminal, the JSON and the page all use."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from posteriori.errors import counted, listing, plural
from posteriori.report.layout import bullets, estimate, paragraph, percent, table

LITTLE_GAIN, LITTLE_DICE_GAIN, POOR_DICE = 0.02, 0.15, 0.7
WORST_IMAGES = 3


class Findings(NamedTuple):
    """What a training or an assessment found.

    Attributes
    ----------
    measures
        In the form of a model's `HeldOut`. Empty if nothing could be held out.
    dice, images
        The Dice scores over a folder, and each image's under what it is to be called.
    rule
        For held-out measures, the rule that the model has now.
    could_encode
        Whether they are of a model that was trained without an encoder.
    """

    measures: Mapping[str, Any]
    row: str
    unit: str
    dice: Mapping[str, Any] | None
    images: Mapping[str, float]
    areas: Mapping[str, Any] | None = None
    rule: Mapping[str, Any] | None = None
    could_encode: bool = False

    @classmethod
    def of_model(cls, record: dict[str, Any], names: Sequence[str] = ()) -> Self:
        """From what `inspect` returns. Without their `names`, images go by number."""
        scores, dice = {}, record.get("dice")
        if dice:
            scores = (
                dict(enumerate(dice["each"], 1)) if "each" in dice else {dice["worst_image"]: dice["worst"]}
            )
        named = dict(enumerate(names, 1))
        images = {image_label(i, named.get(i, "")): score for i, score in scores.items() if score is not None}
        row, unit = record.get("row", "row"), record.get("unit", "row")
        could_encode = "encoder" not in record["context"]
        return cls(record.get("held_out", {}), row, unit, dice, images, None, record["rule"], could_encode)

    @property
    def held_out(self) -> bool:
        return self.rule is not None

    @property
    def decisions(self) -> dict[str, int]:
        """How many cases got each decision that is no class."""
        return {each["name"]: each["count"] for each in self.measures.get("decisions", ())}

    @property
    def rejected_or_novel(self) -> int:
        return self.measures.get("rejected", 0) + self.measures.get("novel", 0)

    @property
    def abstained(self) -> int:
        """How many cases had data and got no class."""
        return self.rejected_or_novel + sum(self.decisions.values())

    @property
    def accuracy(self) -> tuple[str, str]:
        interval = self.measures["interval"] if self.measures["units"] > 1 else None
        return estimate({"value": self.measures["accuracy"], "interval": interval})

    @property
    def worst_images(self) -> list[str]:
        return sorted(self.images, key=self.images.__getitem__)[:WORST_IMAGES]


class Figure(NamedTuple):
    label: str
    value: str
    detail: str = ""


def image_label(number: int, name: str = "") -> str:
    return f"image {number}, '{name}'" if name else f"image {number}"


def in_words(findings: Findings) -> dict[str, Any]:
    """For a result record."""
    return {"verdict": verdict(findings), "cautions": cautions(findings)}


def describe_verdict(findings: Findings) -> list[str]:
    """As parts of a plain text."""
    parts = [paragraph(verdict(findings), "Verdict: ")]
    if findings.measures:
        labels, values, details = zip(*figures(findings), strict=True)
        lines = table({"": labels, " ": values, "  ": details}, left=3)
        parts += [lines.lstrip("\n"), paragraph(basis(findings))]
    if findings.images:
        worst = "; ".join(f"{findings.images[name]:.3f} for {name}" for name in findings.worst_images)
        parts.append(paragraph(f"The lowest Dice: {worst}."))
    return parts + bullets("Cautions", cautions(findings))


def verdict(findings: Findings) -> str:
    if not (measures := findings.measures):
        if findings.rule and findings.rule.keys() & {
            "reject",
            "floor",
            "decisions",
        }:  # which may have left none
            return f"No held-out {findings.row} got a class, so the accuracy is unknown."
        return "Nothing could be held out, so the accuracy is unknown."
    if findings.areas:  # a stratified sample's own accuracy is not the map's
        return f"The map is right on an estimated {estimate(findings.areas['accuracy'])[0]} of its area."
    cases = f"held-out {plural(findings.row)}" if findings.held_out else plural(findings.row)
    if findings.abstained:
        cases += " given a class"
    if findings.held_out and measures.get("rule", {}) != findings.rule:
        cases += " before the rule was changed" if measures.get("rule") else " before the rule"
    return (
        f"Right on {findings.accuracy[0]} of {cases}, against {percent(measures['baseline'])} "
        "for always naming the commonest class."
    )


def basis(findings: Findings) -> str:
    """What the figures rest on."""
    measures, row, unit = findings.measures, findings.row, findings.unit
    among = counted(measures["units"], f"held-out {unit}" if findings.held_out else unit)
    if measures.get("more_units"):
        among = f"over {among}"
    if "count" in measures:
        decided = measures["count"] + sum(findings.decisions.values())
        alone = counted(decided, f"held-out {row}" if findings.held_out else row)
        among = alone if unit == row else f"{counted(decided, row)} in {among}"
    sentences = [f"The figures rest on {among}."]
    if measures["units"] > 1:
        sentences.append(f"Ranges are 95% intervals that count {plural(unit)}.")
    else:
        sentences.append(f"One {unit} gives no intervals.")
    missed = ", though a positive among them is a miss" if "errors" in measures else ""
    if taken := [name for name, count in findings.decisions.items() if count]:
        sentences.append(
            f"{plural(row).capitalize()} given {listing(taken)} are left out of the accuracy and the classes' "
            f"figures{missed}."
        )
        sentences += ["The mean cost includes them."] if "cost" in measures else []
    if findings.rejected_or_novel:
        sentences.append(
            f"Rejected and novel {plural(row)} are left out of the accuracy and the classes' figures{missed}."
        )
    if "errors" in measures and unit not in (row, "point"):
        sentences.append(f"Misses and false alarms are pooled over all {plural(row)}.")
    if measures.get("sampled"):
        sentences.append(f"The scores and curves of posteriors come from a sample of these {plural(row)}.")
    return " ".join(sentences)


def figures(findings: Findings) -> list[Figure]:
    measures, shown = findings.measures, []
    if findings.areas:
        shown.append(Figure("Accuracy by area", *estimate(findings.areas["accuracy"])))
    unweighted = ", unweighted" if findings.areas else ""
    shown.append(Figure(f"Accuracy{unweighted}", *findings.accuracy))
    if "kappa" in measures:
        shown.append(Figure(f"Kappa{unweighted}", *estimate(measures["kappa"], ".3f")))
    if dice := findings.dice:
        detail = f"{counted(dice['images'], 'image')}; {dice['baseline']:.3f} if all were called positive"
        shown.append(Figure("Mean Dice", f"{dice['mean']:.3f}", detail))
        if own := dice.get("outlined"):
            detail = f"the {counted(own['images'], 'image')} with more than background"
            shown.append(Figure("Mean Dice, if outlined", f"{own['mean']:.3f}", detail))
    elif "dice" in measures:
        shown.append(Figure("Dice", f"{measures['dice']:.3f}"))
    if errors := measures.get("errors"):
        missed = f"{errors['misses']:,} of {errors['positives']:,} '{errors['positive']}'"
        if otherwise := errors.get("decided_otherwise"):
            missed += f", of which {otherwise:,} were given {' or '.join(map(repr, findings.decisions))}"
        alarms = f"{errors['false_alarms']:,} of {errors['others']:,} others"
        shown.append(Figure(f"Misses{unweighted}", percent(errors["miss_rate"]), missed))
        shown.append(Figure(f"False alarms{unweighted}", percent(errors["false_alarm_rate"]), alarms))
    if "cost" in measures:
        shown.append(Figure(f"Mean cost{unweighted}", *estimate(measures["cost"], ".3g")))
    if "baseline_cost" in measures:
        shown.append(Figure("Baseline cost", f"{measures['baseline_cost']:.3g}", "one decision for all"))
    total = measures.get("count", 0) + findings.abstained + measures.get("nodata", 0)
    for name, count in findings.decisions.items() if total else ():
        shown.append(
            Figure(f"Decided '{name}'{unweighted}", percent(count / total), f"{count:,} of {total:,}")
        )
    for key in "rejected", "novel", "nodata":
        if measures.get(key) and total:
            shown.append(
                Figure(key.title(), percent(measures[key] / total), f"{measures[key]:,} of {total:,}")
            )
    for key, label in ("brier", "Brier score"), ("log_loss", "Log loss"):
        if key in measures:
            shown.append(Figure(label, f"{measures[key]:.4f}"))
    return shown


def cautions(findings: Findings) -> list[str]:
    """What the figures themselves warn of."""
    measures, found = findings.measures, []
    if not measures or findings.areas:
        return []
    if measures["accuracy"] < measures["baseline"] - LITTLE_GAIN:
        found.append("The accuracy is worse than that of always naming the commonest class.")
    elif measures["accuracy"] < measures["baseline"] + LITTLE_GAIN:
        found.append("The accuracy shows little or no gain over always naming the commonest class.")
    elif measures["units"] > 1 and measures["interval"][0] <= measures["baseline"]:
        found.append(
            f"With so few {plural(findings.unit)}, the accuracy's interval reaches down to what always naming "
            "the commonest class gives."
        )
    if found and measures.get("rule", {}).keys() & {"costs", "threshold"}:
        found[0] += " The rule gives up accuracy by design, so judge it by its errors or its cost."
    elif found and "cutoff" in measures.get("rule", {}):
        found[0] += " The rule was set for Dice, so judge it by that."
    score = measures.get("dice")
    if dice := findings.dice and findings.dice.get("outlined", findings.dice):
        score, gain = dice["mean"], dice["mean"] - dice["baseline"]
        if gain <= 0:
            found.append("The mean Dice is no better than that of calling every pixel positive.")
        elif gain < LITTLE_DICE_GAIN:
            found.append(f"The mean Dice gains only {gain:.3f} over calling every pixel positive.")
    if score is not None and score < POOR_DICE:
        found.append("The outlines are found poorly: do not rely on them.")
        if findings.could_encode:
            found[-1] += " A pretrained network's features often do far better: try --encoder dinov2."
    return found
