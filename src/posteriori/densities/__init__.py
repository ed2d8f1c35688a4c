"""Class-conditional densities. Importing a family here also lets model files name its density."""

from posteriori.densities.family import Family
from posteriori.densities.gaussian import Gaussian
from posteriori.densities.linear import Linear
from posteriori.densities.rows import Rows, Sample
from posteriori.densities.scorer import Density, Scorer

__all__ = ["Density", "Family", "Gaussian", "Linear", "Rows", "Sample", "Scorer"]
