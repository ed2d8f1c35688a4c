"""The model that a command is to apply."""

from posteriori.atomic import PathName
from posteriori.model import Model, ModelLike, as_model


def ready(model: ModelLike, encoder: PathName | None) -> Model:
    """With its encoder loaded, if it has one, so that a refusal comes before any work."""
    model = as_model(model)
    if encoder is not None:
        return model.with_encoder(encoder)
    if model.context.encoder:
        model.context.encoder.check()
    return model
