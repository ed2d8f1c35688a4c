"""Training a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from posteriori.atomic import PathName, check_outputs
from posteriori.commands.rules import RuleOptions
from posteriori.data.dataset import Dataset
from posteriori.data.labelling import label
from posteriori.data.opening import open_data
from posteriori.data.options import Bands, ClassNames, LabelOptions, ReadOptions, Source
from posteriori.decisions import Costs, Priors
from posteriori.engine.workers import start_workers
from posteriori.errors import warn
from posteriori.io.raster import files_of
from posteriori.model import Model
from posteriori.model.classes import ByLabel
from posteriori.training.contexts import ContextOptions
from posteriori.training.methods import Method, check_method
from posteriori.training.training import Trained, TrainOptions, fit


def train(
    inputs: Source,
    labels: Source = None,
    *,
    output: PathName | None = None,
    report: PathName | None = None,
    report_names: bool = False,
    method: Method = "auto",
    priors: Priors | None = None,
    target: str | None = None,
    ignore: str | Sequence[str] | None = None,
    class_field: str | None = None,
    layer: str | None = None,
    group: Source = None,
    classes: ClassNames | None = None,
    colours: str | ByLabel | None = None,
    unlabelled: float | str | None = None,
    positive: str | int | None = None,
    false_alarm: float | None = None,
    miss: float | None = None,
    control: str | None = None,
    delta: float | None = None,
    novelty: float | None = None,
    reject: float | None = None,
    costs: Costs | PathName | None = None,
    features: bool | None = None,
    scales: str | Sequence[float] | None = None,
    encoder: PathName | None = None,
    normalize: bool | None = None,
    smooth: float | None = None,
    bands: Bands | None = None,
    mask: Source = None,
    nodata: float | None = None,
    resolution: float | None = None,
    keep_clouds: bool = False,
    missing: str | None = None,
    overwrite: bool = False,
) -> Model:
    """Train a model, and measure it on held-out labels.

    Parameters
    ----------
    inputs : path-like, list of path-like, array or data frame
        A raster, one for each band, an image, a folder of images or a table; or NumPy, Dask, xarray, pandas
        or Polars data.
    labels : path-like, array or GeoDataFrame, optional
        Polygons, points, a label raster, QuPath outlines, a folder of masks, or a label for each case.
    output : path-like, optional
        The model file to write.
    report : path-like, optional
        The HTML report to write.
    report_names : bool, default=False
        Whether the report may name files and folders of images. Otherwise images go by their number.
    method : str or Family, default="auto"
        The name of a method, or a family such as `Gaussian()`. "auto" blends a few by cross-validation.
    priors : str, mapping or sequence, optional
        As `Model.with_priors` takes them. By default equal for drawn labels that do not tile the scene, and else
        the training shares.
    target : str, optional
        The column of a table that holds the class.
    ignore : str or list of str, optional
        Columns that are no features.
    class_field : str, optional
        The field of the shapes that holds the class.
    layer : str, optional
        The layer of the shapes, where the file has several.
    group : str, path-like, array or data frame, optional
        What is held out whole, such as a patient: a field or column, a value for each row, or a table of
        images and patients. By default the groups are found. With "none", each shape or row stands alone.
    classes : str or mapping, optional
        Names for class ids, as in "1=water,2=forest".
    colours : str or mapping, optional
        The colours of some classes in maps and plots, as in "water=#0072b2,forest=darkgreen".
    unlabelled : float or str, optional
        The label value that marks no class, by default 0 unless masks cover their images. "none" also makes a
        class of what is transparent or outside all polygons, which COCO has unless 0 is given.
    positive : str or int, optional
        The class whose error rate is capped.
    false_alarm, miss : float, optional
        The cap on one of the two rates. See `NeymanPearson`.
    control : {"probable", "average", "empirical", "model"}, optional
        How the cap holds. By default "probable".
    delta : float, optional
        The chance that a probable cap is broken. By default 0.05.
    novelty : float, optional
        Flag what is unlike any class, and this share of the known cases.
    reject : float, optional
        Give no class where the largest posterior is below this.
    costs : path-like, array-like, DataFrame or mapping, optional
        True classes as rows, and decisions as columns.
    features : bool, optional
        Whether to add each band's blurs, local deviations, edges and Hessian eigenvalues. By default they are
        tried for images.
    scales : str or sequence of float, optional
        The sigmas of those features, in pixels. By default 2 and 8, but from 1 to 16 where "auto" tries them.
    encoder : str or path-like, optional
        Add the features of a pretrained vision transformer: "dinov2", an id on Hugging Face, or a folder.
    normalize : bool, optional
        Whether to divide the bands by each image's median. By default that is tried for a folder.
    smooth : float, optional
        The sigma with which to blur the posteriors, in pixels. 0 decides each pixel alone. By default
        "auto" chooses it for images, and in a scene takes the neighbours as a local prior.
    bands : str or sequence, optional
        The bands to use, by name or by place from 1: "B02,B03" or "1-4,7".
    mask : path-like, str, array, GeoDataFrame or a list of these, optional
        Leave out the pixels where a raster, array or band is not 0, or within polygons. "SCL=3,8" lists values.
        A folder has a mask for each image, paired by name.
    nodata : float, optional
        The nodata value of bands that declare none.
    resolution : float, optional
        The side of a pixel at which to read slides, in micrometres.
    keep_clouds : bool, default=False
        Whether to use the pixels that a Sentinel-2 or Landsat product marks as cloud or shadow.
    missing : {"nodata", "marginalize"}, optional
        Whether a pixel that lacks some bands is left out, or counts with the others. By default it counts if most
        of the labels would otherwise be lost.
    overwrite : bool, default=False
        Whether to replace outputs that exist.

    Returns
    -------
    Model
        Its `summary` has the held-out figures.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> model = po.train(flowers, target="target", method="pooled")
    >>> model.summary["held_out"]["accuracy"] > 0.95
    True
    """
    job = TrainJob(
        inputs,
        ReadOptions(bands, mask, nodata, resolution, keep_clouds, missing),
        LabelOptions(labels, target, ignore, class_field, layer, group, classes, unlabelled),
        TrainOptions(method, priors, context=ContextOptions(features, scales, encoder, normalize, smooth)),
        RuleOptions(positive, false_alarm, miss, control, delta, novelty, reject, costs),
        colours,
        output,
        report,
        report_names,
        overwrite,
    )
    return job.run().model


@dataclass(frozen=True)
class TrainJob:
    """All that `train` is given. The rules of its `options` come from those that are `stated`."""

    inputs: Source
    reading: ReadOptions
    labelling: LabelOptions
    options: TrainOptions = field(default_factory=TrainOptions)
    stated: RuleOptions = field(default_factory=RuleOptions)
    colours: str | ByLabel | None = None
    output: PathName | None = None
    report: PathName | None = None
    report_names: bool = False
    overwrite: bool = False

    def run(self) -> Trained:
        data = self._open()
        with start_workers() as workers:
            labelled = label(data, self.labelling, workers, remember=True)
            if labelled.source and getattr(labelled.source.parts[0][0], "is_picture", False):
                labelled = replace(labelled, classes=labelled.classes.for_pictures())
            if self.colours:
                labelled = replace(labelled, classes=labelled.classes.recolored(self.colours))
            trained = fit(labelled, replace(self.options, rules=self.stated.rules(labelled.classes)))
            for message in trained.model.summary["warnings"]:
                warn(message)
            if self.output is not None:
                trained.model.save(self.output, overwrite=self.overwrite)
            if self.report is not None:
                from posteriori.report.writing import training_page, write_page  # which loads Matplotlib

                page = training_page(trained, data, labelled, report_names=self.report_names)
                write_page(page, self.report, self.overwrite)
        return trained

    def _open(self) -> Dataset:
        """The input, once the options and outputs are known to suit it."""
        check_method(self.options.method)
        data, labelling, context = open_data(self.inputs, self.reading), self.labelling, self.options.context
        data.check(**vars(labelling))
        data.check(**vars(context) | {"smooth": context.smooth or None})
        sources = [*data.sources(), labelling.labels, labelling.group, self.stated.costs]
        check_outputs([self.output, self.report], self.overwrite, files_of(sources))
        return data
