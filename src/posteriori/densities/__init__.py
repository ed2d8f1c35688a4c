"""Class-conditional densities. Importing a family here also lets model files name its density."""

from posteriori.densities import blend, forest, indicators, network
from posteriori.densities.bernoulli import Bernoulli
from posteriori.densities.categorical import Categorical
from posteriori.densities.family import Family
from posteriori.densities.gaussian import Gaussian
from posteriori.densities.histogram import Histogram
from posteriori.densities.independent import Independent
from posteriori.densities.kernel import KernelDensity
from posteriori.densities.linear import Linear
from posteriori.densities.mixture import Mixture
from posteriori.densities.multinomial import Multinomial
from posteriori.densities.ranked import Ranked
from posteriori.densities.rows import Rows, Sample
from posteriori.densities.scorer import Density, Scorer
from posteriori.densities.student import StudentT
