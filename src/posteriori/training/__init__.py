"""From labelled rows to a model: folds, the choice of method and settings, and the fit."""
