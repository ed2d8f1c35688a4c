"""Training a model from files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from posteriori.atomic import Outputs, PathName
from posteriori.decisions.priors import Priors
from posteriori.errors import warn
from posteriori.io.rasters import gdal
from posteriori.model import Model
from posteriori.training.fingerprints import Fingerprints
from posteriori.training.fitting import check_classes, fit
from posteriori.training.labelled import Labelled
from posteriori.training.methods import Method, check_method
from posteriori.training.ruled import fit_with_rules
from posteriori.workflows.rule_options import stated_rules
from posteriori.workflows.sources import Source
from posteriori.workflows.units import with_magnitudes


def train(
    inputs: PathName | Sequence[PathName],
    labels: PathName | None = None,
    *,
    output: PathName | None = None,
    method: Method = "auto",
    priors: Priors | None = None,
    positive: Any = None,
    false_alarm: float | None = None,
    miss: float | None = None,
    control: str | None = None,
    delta: float | None = None,
    novelty: float | None = None,
    reject: float | None = None,
    costs: Any = None,
    overwrite: bool = False,
    **where: Any,
) -> Model:
    """Train a model on a scene and its labels, or on a table.

    The options are those of `posteriori train`. `where` takes those that say where the labels and features
    are, such as `class_field`, `target`, `group` and `bands`.
    """
    check_method(method)
    source = Source(inputs, labels, **where)
    Outputs([output], overwrite=overwrite, inputs=[*source.paths, costs])

    def fit_part(data: Labelled, rate: float | None) -> Model:
        prints = Fingerprints(by_group=not source.is_table)
        sample = replace(data, blocks=lambda: prints.watch(data.blocks())).sample()
        data.summary["fingerprints"] = prints.record
        check_classes(data, sample.totals)
        features = data.features if source.is_table else with_magnitudes(data.features, sample.rows)
        return fit(replace(data, features=features, drawn=whole.drawn), sample, method, priors, novelty=rate)

    with gdal():
        whole = source.open()
        rules = stated_rules(
            whole.classes, positive, false_alarm, miss, control, delta, novelty, reject, costs
        )
        model = fit_with_rules(whole, fit_part, rules)
    for message in model.summary["warnings"]:
        warn(message)
    if output is not None:
        model.save(output, overwrite=overwrite)
    return model
