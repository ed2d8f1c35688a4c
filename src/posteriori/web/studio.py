"""The command `studio`, as a function."""

import threading
import webbrowser
from collections.abc import Callable
from functools import partial

from posteriori.atomic import PathName
from posteriori.commands.models import ready
from posteriori.data.options import Bands, ClassNames, LabelOptions, ReadOptions, Source
from posteriori.engine.workers import start_workers
from posteriori.errors import InputError, counted, printable, warn
from posteriori.model import ModelLike
from posteriori.web.opening import open_workspace
from posteriori.web.quick import warm_up
from posteriori.web.server import Server


def studio(
    inputs: Source,
    labels: Source = None,
    *,
    model: ModelLike | None = None,
    output: PathName | None = None,
    port: int | None = None,
    browser: bool = True,
    class_field: str | None = None,
    layer: str | None = None,
    classes: ClassNames | None = None,
    unlabelled: float | str | None = None,
    bands: Bands | None = None,
    mask: Source = None,
    nodata: float | None = None,
    resolution: float | None = None,
    keep_clouds: bool = False,
    missing: str | None = None,
    check_units: bool = True,
    encoder: PathName | None = None,
    echo: Callable[[str], object] = partial(print, flush=True),  # noqa: B008
) -> None:
    """Serve a local page on which to paint labels and watch the map, until it is interrupted.

    Parameters
    ----------
    inputs : path-like or list of path-like
        A raster, one for each band, a product, an image, a slide or a folder of images.
    labels : path-like or GeoDataFrame, optional
        Labels to begin from, as `train` takes them. They are copied, and never changed.
    model : Model or path-like, optional
        A model to show.
    output : path-like, optional
        The folder that keeps the work. By default it is named after the first input, with "-studio".
        If it holds earlier work, the studio goes on with that.
    port : int, optional
        The port to listen on. By default, any that is free.
    browser : bool, default=True
        Whether to open the page.
    class_field, layer, classes, unlabelled : optional
        How the labels are read, as in `train`.
    bands, mask, nodata, resolution, keep_clouds, missing : optional
        How the pixels are read, as in `train`.
    check_units : bool, default=True
        Whether to refuse input that lies mostly outside the training data of the model.
    encoder : str or path-like, optional
        Where the model's encoder is on this machine, as in `classify`.
    echo : callable, default=print
        Receives the address of the page.

    Examples
    --------
    >>> import posteriori as po
    >>> po.studio("scene.tif", labels="fields.gpkg")  # doctest: +SKIP
    """
    labelling = LabelOptions(
        labels, class_field=class_field, layer=layer, classes=classes, unlabelled=unlabelled
    )
    if labels is None and labelling != LabelOptions():
        raise InputError(
            "--class-field, --layer, --classes and --unlabelled say how to read --labels. Give those."
        )
    reading = ReadOptions(bands, mask, nodata, resolution, keep_clouds, missing, check_units=check_units)
    if model is None and encoder is not None:
        raise InputError("--encoder says where the encoder of --model is. To train with one, use `train`.")
    with start_workers():
        work = open_workspace(
            inputs, reading, labelling, None if model is None else ready(model, encoder), output
        )
        server = Server(work, port)
        if missing_images := work.about_missing(work.state.drawing):
            warn(missing_images)
        count = len(work.state.drawing.shapes)
        kept = f", with {counted(count, 'label')} so far" if count else ""
        echo(f"The studio is at {server.address}")
        echo(f"Each stroke is kept in '{printable(work.folder)}'{kept}. Ctrl-C stops it.")
        threading.Thread(target=warm_up, daemon=True).start()
        if browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[server.ticket], daemon=True).start()
        server.run()
