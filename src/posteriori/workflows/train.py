"""Training a model from files."""

from collections.abc import Mapping, Sequence
from typing import Any

from posteriori.atomic import Outputs, PathName
from posteriori.decisions.priors import Priors
from posteriori.errors import InputError, parse_pairs, warn
from posteriori.io.formats import is_table
from posteriori.io.labels import open_labels
from posteriori.io.rasters import gdal
from posteriori.io.scenes import Scene, as_list
from posteriori.model import Model
from posteriori.training.fitting import check_classes, fit
from posteriori.training.methods import Method, check_method
from posteriori.workflows.scene_data import labelled_pixels
from posteriori.workflows.units import with_magnitudes


def train(
    inputs: PathName | Sequence[PathName],
    labels: PathName | None = None,
    *,
    output: PathName | None = None,
    target: str | None = None,
    ignore: str | Sequence[str] | None = None,
    class_field: str | None = None,
    layer: str | None = None,
    group: str | None = None,
    classes: str | Mapping[Any, str] | None = None,
    unlabelled: float | str | None = None,
    method: Method = "auto",
    priors: Priors | None = None,
    bands: str | Sequence[Any] | None = None,
    mask: PathName | int | None = None,
    nodata: float | None = None,
    overwrite: bool = False,
) -> Model:
    """Train a model on a scene and its labels, or on a table. The options are those of `posteriori train`."""
    check_method(method)
    inputs, ignore = as_list(inputs), as_list(ignore or ())
    Outputs([output], overwrite=overwrite, inputs=[*inputs, labels, mask])
    names = (
        parse_pairs(classes, "Give pairs such as '1=water,2=forest'.")
        if isinstance(classes, str)
        else classes
    )
    if any(map(is_table, inputs)):
        from posteriori.workflows.table_data import labelled_rows

        _refuse(
            "a table",
            labels=labels,
            class_field=class_field,
            layer=layer,
            unlabelled=unlabelled,
            bands=bands,
            mask=mask,
            nodata=nodata,
        )
        if len(inputs) > 1:
            raise InputError("A table must be the only input. Join the tables into one file first.")
        data = labelled_rows(inputs[0], target, ignore, group, names)
        sample = data.sample()
        check_classes(data, sample.totals)
        model = fit(data, sample, method, priors)
    else:
        _refuse("a scene", target=target, ignore=ignore or None)
        if labels is None:
            raise InputError("Training needs labels. Give --labels, with polygons, points or a label raster.")
        with gdal():
            scene = Scene(inputs, bands=bands, mask=mask, nodata=nodata)
            scene.refuse_as_band(labels)
            source = open_labels(
                labels,
                scene.grid,
                class_field=class_field,
                group=group,
                layer=layer,
                names=names,
                unlabelled=unlabelled,
            )
            data = labelled_pixels(scene, source)
            sample = data.sample()
            check_classes(data, sample.totals)
            data.features = with_magnitudes(data.features, sample.rows)
            model = fit(data, sample, method, priors)
    for message in model.summary["warnings"]:
        warn(message)
    if output is not None:
        model.save(output, overwrite=overwrite)
    return model


def _refuse(kind: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(
                f"--{name.replace('_', '-')} does not apply to {kind}. Leave it out. "
                "A scene takes its classes from --labels, and a table from --target."
            )
