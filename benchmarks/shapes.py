"""The full Gaussian kernel over band counts, class counts, dtypes and layouts, to show any cliff."""

from dataclasses import dataclass

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from threadpoolctl import threadpool_limits

import posteriori as po
from benchmarks.data import Population
from benchmarks.memory import best_time

DTYPES = "uint8", "int16", "uint16", "float32", "float64"


def matrix_product_rate():
    square = np.ones((1536, 1536), np.float32)
    return 2 * len(square) ** 3 / best_time(lambda a, b: a @ b, square, square, budget=0.1)


@dataclass(frozen=True)
class Shape:
    TITLE = (
        "Full Gaussian labels on one thread: million rows a second, row-major / band-major. GFLOP/s counts "
        "classes × bands × (bands + 3) a row, for all of `predict` on band-major float32."
    )
    COLUMNS = (*DTYPES, "scikit-learn", "GFLOP/s", "Of a float32 matrix product")

    bands: int
    classes: int

    @property
    def name(self):
        return f"shape-{self.bands}x{self.classes}"

    def run(self, quick):
        population, flops = Population(self.bands, self.classes), self.classes * self.bands * (self.bands + 3)
        X, y = population.sample(self.classes * max(500, 5 * self.bands))
        rows = 500 if quick else int(np.clip(2e9 / flops, 10_000, 400_000))
        X, new = ((each / 16 - 60).clip(0, 255).round() for each in (X, population.sample(rows)[0]))
        with threadpool_limits(1):
            ours = po.BayesClassifier(po.Gaussian(shrinkage=0), n_jobs=1).fit(X, y)

            def rate(fitted, values):
                return len(values) / best_time(lambda X, _: fitted.predict(X), values, None, budget=0.05)

            rates = {dtype: [rate(ours, new.astype(dtype, order)) for order in "CF"] for dtype in DTYPES}
            peer = rate(QuadraticDiscriminantAnalysis().fit(X, y), new[: rows // 4])
            achieved, peak = rates["float32"][1] * flops, matrix_product_rate()
        cells = [" / ".join(f"{float(f'{each / 1e6:.3g}'):g}" for each in pair) for pair in rates.values()]
        return *cells, f"{peer / 1e6:.3g}", f"{achieved / 1e9:.0f}", f"{achieved / peak:.0%}"
