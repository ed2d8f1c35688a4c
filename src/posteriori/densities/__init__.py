"""Class-conditional densities. Importing a family here also lets model files name its density."""

from posteriori.densities.bernoulli import Bernoulli as Bernoulli
from posteriori.densities.categorical import Categorical as Categorical
from posteriori.densities.family import Family as Family
from posteriori.densities.gaussian import Gaussian as Gaussian
from posteriori.densities.histogram import Histogram as Histogram
from posteriori.densities.independent import Independent as Independent
from posteriori.densities.kernel import KernelDensity as KernelDensity
from posteriori.densities.linear import Linear as Linear
from posteriori.densities.mixture import Mixture as Mixture
from posteriori.densities.ranked import Ranked as Ranked
from posteriori.densities.rows import Rows as Rows
from posteriori.densities.rows import Sample as Sample
from posteriori.densities.scorer import Density as Density
from posteriori.densities.scorer import Scorer as Scorer
