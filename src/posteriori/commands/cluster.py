"""Finding clusters, for a start without labels."""

from collections.abc import Sequence
from numbers import Integral

from posteriori.atomic import PathName, check_outputs
from posteriori.data.options import Bands, ReadOptions, Source
from posteriori.data.unlabelled import draw, open_unlabelled
from posteriori.errors import InputError, check_seed, warn
from posteriori.io.raster import files_of, gdal
from posteriori.model import Model
from posteriori.training.clustering import fit_clusters

MOST_ASKED = 250  # as many as an 8-bit map holds


def cluster(
    inputs: Source,
    k: int | None = None,
    *,
    output: PathName | None = None,
    ignore: str | Sequence[str] | None = None,
    seed: int = 0,
    bands: Bands | None = None,
    mask: Source = None,
    nodata: float | None = None,
    resolution: float | None = None,
    keep_clouds: bool = False,
    missing: str | None = None,
    overwrite: bool = False,
) -> Model:
    """Fit a Gaussian mixture to a sample of unlabelled pixels or rows.

    Parameters
    ----------
    inputs : path-like, list of path-like, array or data frame
        As `train` takes them. A plain array of two dimensions has a row for each case, so give a grey image
        as `image[None]`. Of a table, the columns of numbers are used.
    k : int, optional
        The number of clusters. By default BIC chooses it, up to 20.
    output : path-like, optional
        The model file to write.
    ignore : str or list of str, optional
        Columns that are no features.
    seed : int, default=0
        Another seed starts the search elsewhere, and may find other clusters.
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
        pixels would otherwise be lost.
    overwrite : bool, default=False
        Whether to replace an output that exists.

    Returns
    -------
    Model
        Its classes are the clusters, numbered from 1 in falling order of size. Its priors are their shares.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> centres = np.repeat([[0, 0], [8, 8]], [300, 100], axis=0)
    >>> model = po.cluster(np.random.default_rng(0).normal(centres))
    >>> model.priors.round(2).tolist()
    [0.75, 0.25]
    >>> model.predict([[7, 9], [1, 0]]).tolist()
    [2, 1]
    """
    if k is not None and not (isinstance(k, Integral) and 1 <= k <= MOST_ASKED):
        raise InputError(f"There cannot be {k!r} clusters. Give -k from 1 to {MOST_ASKED}, or leave it out.")
    check_seed(seed)
    data = open_unlabelled(inputs, ReadOptions(bands, mask, nodata, resolution, keep_clouds, missing))
    data.check(ignore=ignore)
    check_outputs([output], overwrite, files_of(data.sources()))
    with gdal():
        sample = draw(data, ignore)
    model = fit_clusters(sample, k, seed)
    for message in model.summary["warnings"]:
        warn(message)
    if output is not None:
        model.save(output, overwrite=overwrite)
    return model
