"""The compiled path gives what float64 NumPy gives, and so does the kernels' source when Python runs it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import EXACT, blobs
from hypothesis import given
from hypothesis import strategies as st
from llvmlite.binding import ObjectFileRef
from scipy import special, stats

import posteriori as po

LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[::-1, ::2][::-1]]


def log_densities(X, means, covariances):
    roots = np.linalg.cholesky(covariances)
    z = np.linalg.solve(roots, (X[None] - means[:, None]).swapaxes(1, 2))
    return (-0.5 * (z**2).sum(axis=1) - np.log(roots.diagonal(0, 1, 2)).sum(axis=1)[:, None]).T


@given(
    st.integers(0, 10**6), st.integers(1, 30), st.integers(2, 6), st.integers(0, 5), st.sampled_from(EXACT)
)
def test_labels_equal_float64_on_near_ties(seed, d, classes, conditioning, family):
    rng = np.random.default_rng(seed)
    rotations = np.linalg.qr(rng.normal(size=(classes, d, d)))[0]
    full = rotations * 10 ** rng.uniform(-conditioning, 0, (classes, 1, d)) @ rotations.swapaxes(1, 2)
    means = rng.normal(size=(classes, d)) * 10 ** rng.uniform(-1, 2) + 3000
    forms = {"full": (full, full), "pooled": (full[0], full[[0] * classes])}
    stored, matrices = forms.get(family.covariance, (full.diagonal(0, 1, 2), full * np.eye(d)))
    priors = rng.dirichlet(np.ones(classes))
    model = po.Model.given(po.Gaussian.given(means, stored, family.covariance), priors)

    def joint(X):
        return log_densities(X, means, matrices) + np.log(priors)

    # Bisection between random points ends on a boundary, far closer than float32 can tell.
    a, b = means[rng.integers(classes, size=(2, 300))] + rng.normal(size=(2, 300, d))
    for _ in range(22):
        middle = (a + b) / 2
        same = (joint(middle).argmax(axis=1) == joint(a).argmax(axis=1))[:, None]
        a, b = np.where(same, middle, a), np.where(same, b, middle)
    X = np.vstack([a, b])
    second, best = np.sort(joint(X), axis=1)[:, -2:].T
    clear = best - second > 1e-10 * (1 + np.abs(best))
    np.testing.assert_array_equal(model.predict(X)[clear], joint(X).argmax(axis=1)[clear])
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    # Float64 itself, the reference's too, knows a score only to its size times the conditioning times 1e-16.
    steady = np.abs(best) * 10.0**conditioning < 1e5
    expected = special.softmax(joint(X), axis=1)
    np.testing.assert_allclose(model.predict_proba(X)[steady], expected[steady], atol=1e-9, rtol=0)
    in_rasters = model.decide(X, np.arange(classes), probabilities=np.float32).probabilities.T
    np.testing.assert_allclose(in_rasters, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i8", "f2", "f4", ">f8"])
def test_any_dtype_and_layout(dtype):
    X, y = blobs(n=333, d=6)
    X = (X * 10 + 120).round()
    fitted = po.BayesClassifier(EXACT[0]).fit(X, y)
    for layout in LAYOUTS:
        np.testing.assert_array_equal(fitted.predict(layout(X.astype(dtype))), fitted.predict(X))


def test_threads_change_nothing():
    X, y = blobs(n=400_000, d=5)
    one, many = (po.BayesClassifier(EXACT[0], n_jobs=jobs).fit(X, y) for jobs in (1, 3))
    np.testing.assert_array_equal(one.predict(X), many.predict(X))
    np.testing.assert_array_equal(one.predict_proba(X), many.predict_proba(X))


def test_first_class_wins_an_exact_tie():
    model = po.Model.given(po.Gaussian.given([1, -1, 1], 1))
    assert not model.predict(np.zeros((1000, 1))).any()


@pytest.mark.parametrize("d", [1, 4, 5, 6, 7])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_source_means_what_it_computes(interpreted, d, layout):
    X, y = blobs(n=261, d=d)
    for family in EXACT:
        fitted = po.BayesClassifier(family).fit(X, y)
        scorer = fitted.model_.scorer
        diagonal = family.covariance == "diagonal"
        matrices = (
            scorer.covariances[:, None] * np.eye(d) if diagonal else scorer.covariances + np.zeros((3, 1, 1))
        )
        expected = special.softmax(log_densities(X, scorer.means, matrices), axis=1)
        np.testing.assert_allclose(fitted.predict_proba(layout(X)), expected, atol=1e-9)
        np.testing.assert_array_equal(fitted.predict(layout(X)), expected.argmax(axis=1))


SCORE = """
import posteriori as po
print(po.Gaussian.given([0, 1], [1, 3]).log_density([[0.3]]).tobytes().hex())
"""


def python(script, cache, **settings):
    """What a script prints in a new process, and whether it compiled a kernel."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"POSTERIORI_CACHE": str(cache), **settings}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, "Compiling" in done.stderr


def machine_code(cache):
    """The instructions of each kernel. The symbols beside them are numbered anew in each process."""
    code = {}
    for path in cache.rglob("*.o"):
        content = ObjectFileRef.from_data(path.read_bytes()[32:])
        code[path.relative_to(cache)] = [each.data() for each in content.sections() if each.is_text()]
    return code


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    """The scores under Numba's default settings, and the cache that they filled."""
    cache = tmp_path_factory.mktemp("cache")
    scores, compiled = python(SCORE, cache)
    assert compiled
    expected = stats.norm.logpdf(0.3, [0, 1], np.sqrt([1, 3]))
    np.testing.assert_allclose(np.frombuffer(bytes.fromhex(scores)), expected)
    return scores, cache


def test_a_full_cache_needs_no_numba(usual):
    scores, cache = usual
    script = SCORE + "import sys; assert not {'numba', 'importlib.metadata'} & set(sys.modules)"
    assert python(script, cache) == (scores, False)
    assert python(script, cache, NUMBA_DISABLE_JIT="1") == (scores, False)


def test_a_damaged_cache_is_rebuilt(usual, tmp_path):
    scores, cache = usual
    shutil.copytree(cache, tmp_path, dirs_exist_ok=True)
    damaged = min(tmp_path.rglob("*.o"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert python(SCORE, tmp_path) == (scores, True)


def test_disabling_the_jit_holds_for_the_users_code_alone(usual, tmp_path):
    script = SCORE + "import numba; f = lambda: 0; assert numba.njit(f) is f"
    assert python(script, tmp_path, NUMBA_DISABLE_JIT="1") == (usual[0], True)


@pytest.mark.parametrize(
    "setting",
    [
        "os.environ.update(NUMBA_BOUNDSCHECK='1', NUMBA_CPU_NAME='generic', NUMBA_OPT='0', NUMBA_DEBUGINFO='1')",
        "import numba; numba.config.DISABLE_JIT = True",
        "import numba; os.environ['NUMBA_DISABLE_JIT'] = '1'",
    ],
)
def test_numbas_settings_do_not_reach_the_cache(usual, tmp_path, setting):
    scores, cache = usual
    assert python(f"import os; {setting}{SCORE}", tmp_path) == (scores, True)
    assert machine_code(tmp_path) == machine_code(cache)


def test_each_version_of_the_compilers_has_its_own_cache(tmp_path):
    script = "from posteriori.kernels import native; print(native._folder())"
    (tmp_path / "numba").mkdir()
    (tmp_path / "numba" / "__init__.py").touch()
    (tmp_path / "numba" / "_version.py").write_text("version = '0.1'")
    changes = (
        "",
        f"import sys; sys.path.insert(0, {str(tmp_path)!r})",
        "import llvmlite; llvmlite.__version__ = ''",
    )
    assert len({python(f"{change}\n{script}", tmp_path) for change in changes}) == 3


def test_one_file_imports_numba():
    sources = Path(po.__file__).parent.rglob("*.py")
    found = [path.name for path in sources if re.search(rb"(import|from) numba", path.read_bytes())]
    assert found == ["compiler.py"]


@pytest.mark.parametrize("ridge", [1e-4, 0.1])
def test_mixture_labels_equal_float64_on_near_ties(ridge):
    X, y = blobs(n=900, d=5, classes=9)
    model = po.BayesClassifier(po.Mixture(4, ridge)).fit(X + 3000, y % 3).model_
    assert model.predictor._quick.dtype == np.float32  # or float32 would not be used

    def exact(X):
        return model.predict_log_proba(X).argmax(axis=1)

    a, b = X + 3000, X[::-1] * 3 + 3000
    for _ in range(26):
        middle = (a + b) / 2
        same = (exact(middle) == exact(a))[:, None]
        a, b = np.where(same, middle, a), np.where(same, b, middle)
        np.testing.assert_array_equal(model.predict(middle), exact(middle))


@pytest.mark.parametrize("density", [po.Gaussian(shrinkage=0), po.Mixture(2, 0.01), po.Bernoulli()], ids=str)
def test_source_of_the_quick_path(interpreted, density):
    X, y = blobs(n=300, d=24, spread=3)
    X = (X > 0) * 1.0 if isinstance(density, po.Bernoulli) else X
    fitted, order = (
        po.BayesClassifier(density).fit(X, y),
        np.argsort(y),
    )  # alike neighbours let classes drop out
    X[7, 3] = 0.5
    np.testing.assert_array_equal(fitted.predict(X[order]), fitted.predict_log_proba(X[order]).argmax(axis=1))


def test_source_of_the_colour_table(interpreted):
    colours = np.random.default_rng(0).integers(120, 136, (2**16, 3), np.uint8)
    model = po.Model.given(po.Gaussian.given([[120, 128, 128], [135, 128, 128]], np.eye(3), "pooled"))
    np.testing.assert_array_equal(model.predict(colours), colours[:, 0] > 127)
