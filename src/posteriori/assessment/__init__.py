"""How good a result is: the confusion matrix, curves, areas, and why a model decides as it does."""
