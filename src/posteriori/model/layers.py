"""What can be written beside a map: its "probabilities", "confidence" and "risk"."""

import numpy as np

from posteriori.model.model import Model

LAYERS = ("probabilities", "confidence", "risk")


def band_names(model: Model, layer: str) -> list[str]:
    return ["confidence"] if layer == "confidence" else list(model.classes.names)


def layer_values(model: Model, layer: str, posteriors: np.ndarray) -> np.ndarray:
    """A row for each of the layer's bands, and a column for each case."""
    if layer == "risk":
        return np.einsum("kd,kn->dn", model.costs.astype(posteriors.dtype), posteriors)
    return posteriors.max(axis=0, keepdims=True) if layer == "confidence" else posteriors
