"""Published problems for `fit`: each as a priorsmith model, and as a NumPyro one.

The data folder holds lab/Puromycin.csv and lab/Theoph.csv (from R's datasets), and under
posteriordb/ a folder for each problem, with its data.json and a reference.csv of the reference
draws' `mean` and `sd`.
"""

import csv
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import priorsmith as ps
from priorsmith.core.arrays import Array

RK4_STEPS = 5  # a year


@dataclass(frozen=True)
class Task:
    """`miss(points, weights)` is at most 1 for a right answer. `numpyro` names its sites as θ."""

    model: Any
    observation: Array | None
    miss: Callable[[Array, Array], float]
    numpyro: Callable[[Any, Any, Any], None]  # takes numpyro, its distributions and jax.numpy
    nuts: dict[str, Any] = field(default_factory=dict)


def posteriordb(
    data: Path, name: str, reported: Callable[[Array], Array] = np.asarray
) -> tuple[dict[str, Array], Callable[[Array, Array], float]]:
    """Means must be within 0.1 of the reference's standard deviations, and those within 10%."""
    folder = data / "posteriordb" / name
    given = {k: np.array(v) for k, v in json.loads((folder / "data.json").read_text()).items()}
    means, widths = np.loadtxt(
        folder / "reference.csv", delimiter=",", skiprows=1, usecols=(1, 2), unpack=True
    )

    def miss(points: Array, weights: Array) -> float:
        white = (reported(points) - means) / widths
        mean = weights @ white
        return 10 * max(abs(mean).max(), abs(np.sqrt(weights @ (white - mean) ** 2) - 1).max())

    return given, miss


def positive_normal(mean: float, width: float) -> Any:
    return stats.truncnorm(-mean / width, np.inf, mean, width)


def puromycin(data: Path) -> Task:
    with (data / "lab" / "Puromycin.csv").open() as file:
        rows = list(csv.DictReader(file))
    dose, rate = np.array([(row["conc"], row["rate"]) for row in rows], dtype=float).T
    treated = np.array([row["state"] == "treated" for row in rows], dtype=float)

    def rates(v: Any, k: Any, more: Any, shift: Any, xp: Any = np) -> Any:
        return (v + more * treated) * dose / (k * xp.exp(shift * treated) + dose)

    def miss(points: Array, weights: Array) -> float:
        """The ends of the 95% intervals of V, K and σ must be within a fifteenth of them."""
        ends = np.array([[145.8, 0.0315, 7.9], [176.3, 0.0697, 15.2]])
        found = ps.WeightedPoints((), points[:, [0, 1, 4]], weights).quantiles([0.025, 0.975])
        return float(15 * (abs(found - ends) / np.ptp(ends, axis=0)).max())

    def in_numpyro(numpyro: Any, dist: Any, jnp: Any) -> None:
        v = numpyro.sample("V", dist.Uniform(50, 400))
        k = numpyro.sample("K", dist.LogUniform(0.005, 0.5))
        more = numpyro.sample("dV", dist.Uniform(-100, 100))
        shift = numpyro.sample("delta", dist.Uniform(-2, 2))
        sigma = numpyro.sample("sigma", dist.LogUniform(1, 100))
        numpyro.sample("data", dist.Normal(rates(v, k, more, shift, jnp), sigma), obs=rate)

    parameters = {
        "V": (50, 400),
        "K": stats.loguniform(0.005, 0.5),
        "dV": (-100, 100),
        "delta": (-2, 2),
        "sigma": stats.loguniform(1, 100),
    }
    model = ps.Model(lambda theta: rates(*theta.T[:4, :, None]), parameters, ps.Gaussian("sigma"))
    return Task(model, rate, miss, in_numpyro)


def theophylline(data: Path) -> Task:
    """Twelve subjects with three parameters each: 44 in all."""
    table = np.loadtxt(data / "lab" / "Theoph.csv", delimiter=",", skiprows=1, quotechar='"')
    subject, dose, time, concentration = table[table[:, 4] > 0][:, [1, 3, 4, 5]].T

    def miss(points: Array, weights: Array) -> float:
        """Medians must be within a fifteenth of the 95% interval; an eighth, for the noise."""
        medians = [1.55, 0.04, 0.457, 0.62, 0.066, 0.76, 0.3, 0.148]
        widths = np.array([1.61, 0.0163, 0.099, 0.53 * 15 / 8, 0.115 * 15 / 8, 0.82, 0.35, 0.196])
        found = ps.WeightedPoints((), points[:, :8], weights).quantiles([0.5])[0]
        return float(15 * (abs(found - medians) / widths).max())

    return absorption(subject, dose, time, concentration, miss)


def large_population(data: Path) -> Task:
    """The same model, for 31 simulated subjects: 101 parameters. `miss` is only of the truth."""
    rng, truth = np.random.default_rng(0), np.array([1.5, 0.04, 0.45, 0.5, 0.08, 0.7, 0.3, 0.15])
    subject, time = np.arange(31).repeat(10), np.tile([0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24], 31)
    own = truth[:3] * np.exp(truth[5:] * rng.standard_normal((31, 3)))
    clean = concentrations(*own[subject].T, 4.5, time)

    def miss(points: Array, weights: Array) -> float:
        samples = ps.WeightedPoints((), points[:, :8], weights)
        return float((abs(samples.mean() - truth) / samples.standard_deviation()).max() / 3.5)

    observed = rng.normal(clean, np.hypot(truth[3], truth[4] * clean))
    return absorption(subject, np.full(310, 4.5), time, observed, miss)


def concentrations(ka: Any, cl: Any, v: Any, dose: Any, time: Any, xp: Any = np) -> Any:
    return dose * ka * (xp.exp(-cl / v * time) - xp.exp(-ka * time)) / (v * ka - cl)


def absorption(subject: Array, dose: Array, time: Array, observed: Array, miss: Any) -> Task:
    ranges = {"ka": (0.5, 5), "CL": (0.01, 0.1), "V": (0.2, 1), "a": (0.05, 2), "b": (0.02, 0.4)}
    spreads = {"ka": (0.02, 1.5), "CL": (0.02, 0.8), "V": (0.02, 0.8)}
    levels, rows = np.unique(subject, return_inverse=True)

    def in_numpyro(numpyro: Any, dist: Any, jnp: Any) -> None:
        """Centred, which is the faster form for subjects with so many data."""
        *centres, a, b = (numpyro.sample(name, dist.LogUniform(*r)) for name, r in ranges.items())
        widths = [numpyro.sample(f"{name}_spread", dist.Uniform(*r)) for name, r in spreads.items()]
        law = dist.Normal(jnp.log(jnp.array(centres)), jnp.array(widths)).expand((len(levels), 3))
        mean = concentrations(*jnp.exp(numpyro.sample("own", law))[rows].T, dose, time, jnp)
        numpyro.sample("data", dist.Normal(mean, jnp.hypot(a, b * mean)), obs=observed)

    model = ps.Model(
        lambda theta, dose, time: concentrations(*theta.T[:3, :, None], dose, time),
        {name: stats.loguniform(*ends) for name, ends in ranges.items()},
        ps.Gaussian("a", relative="b"),
        args={"dose": dose, "time": time},
        groups={name: {"by": subject, "spread": ends} for name, ends in spreads.items()},
    )
    return Task(model, observed, miss, in_numpyro)


def lynx_hare(data: Path) -> Task:
    given, miss = posteriordb(data, "lynx_hare")
    counts, h = np.vstack([given["y_init"], given["y"]]), 1 / RK4_STEPS

    def year(logs: Any, drift: Any, coupling: Any, xp: Any) -> Any:
        """In logarithms, which keep both species positive."""

        def slope(at: Any) -> Any:
            return drift + coupling * xp.exp(xp.minimum(at[::-1], 12))

        for _ in range(RK4_STEPS):
            k1 = slope(logs)
            k2 = slope(logs + h / 2 * k1)
            k3 = slope(logs + h / 2 * k2)
            logs = logs + h / 6 * (k1 + 2 * (k2 + k3) + slope(logs + h * k3))
        return xp.clip(logs, -30, 30)

    def populations(theta: Array) -> Array:
        a, b, c, d = theta.T[:4]
        logs = [np.log(theta.T[4:6])]
        for _ in given["ts"]:
            logs.append(year(logs[-1], np.array([a, -c]), np.array([-b, d]), np))
        return np.exp(np.concatenate(logs).T)

    def in_numpyro(numpyro: Any, dist: Any, jnp: Any) -> None:
        from jax.lax import scan

        a, b, c, d = (
            numpyro.sample(name, dist.TruncatedNormal(*numbers, low=0))
            for name, numbers in rates.items()
        )
        first = [numpyro.sample(name, dist.LogNormal(np.log(10), 1)) for name in ("u", "v")]
        sigma = [numpyro.sample(name, dist.LogNormal(-1, 1)) for name in ("su", "sv")]
        start, drift, coupling = jnp.log(jnp.array(first)), jnp.array([a, -c]), jnp.array([-b, d])
        logs = scan(lambda at, _: (year(at, drift, coupling, jnp),) * 2, start, length=20)[1]
        likelihood = dist.LogNormal(jnp.vstack([start, logs]), jnp.array(sigma))
        numpyro.sample("data", likelihood, obs=counts)

    rates = {"a": (1, 0.5), "b": (0.05, 0.05), "c": (1, 0.5), "d": (0.05, 0.05)}
    parameters = {name: positive_normal(*numbers) for name, numbers in rates.items()}
    parameters |= dict.fromkeys(("u", "v"), stats.lognorm(1, scale=10))
    parameters |= dict.fromkeys(("su", "sv"), stats.lognorm(1, scale=np.exp(-1)))
    model = ps.Model(populations, parameters, ps.LogNormal(["su", "sv"] * len(counts)))
    return Task(model, counts.ravel(), miss, in_numpyro, {"dense_mass": True})


def eight_schools(data: Path) -> Task:
    def effects(theta: Array) -> Array:
        return theta[:, 8:9] + theta[:, 9:] * theta[:, :8]

    given, miss = posteriordb(data, "eight_schools", lambda p: np.hstack([effects(p), p[:, 8:]]))

    def in_numpyro(numpyro: Any, dist: Any, jnp: Any) -> None:
        z = jnp.array([numpyro.sample(f"z{i}", dist.Normal()) for i in range(8)])
        mu, tau = numpyro.sample("mu", dist.Normal(0, 5)), numpyro.sample("tau", dist.HalfCauchy(5))
        numpyro.sample("data", dist.Normal(mu + tau * z, given["sigma"]), obs=given["y"])

    parameters = dict.fromkeys((f"z{i}" for i in range(8)), stats.norm())
    parameters |= {"mu": stats.norm(0, 5), "tau": stats.halfcauchy(0, 5)}
    model = ps.Model(effects, parameters, ps.Gaussian(given["sigma"]))
    return Task(model, given["y"], miss, in_numpyro)


def garch(data: Path) -> Task:
    given, miss = posteriordb(data, "garch")
    series, first = given["y"], float(given["sigma1"]) ** 2

    def log_likelihood(theta: Array) -> Array:
        mu, floor, shock, memory = theta.T
        squares = (series[:, None] - mu) ** 2
        variances = np.vstack([np.full(len(theta), first), floor + shock * squares[:-1]])
        for t in range(1, len(series)):
            variances[t] += memory * variances[t - 1]
        return -0.5 * (squares / variances + np.log(2 * np.pi * variances)).sum(axis=0)

    def in_numpyro(numpyro: Any, dist: Any, jnp: Any) -> None:
        from jax.lax import scan

        mu, floor, shock = (numpyro.sample(n, dist.Uniform(*ranges[n])) for n in list(ranges)[:3])
        memory = numpyro.sample("beta1", dist.Uniform(0, 1 - shock))
        numpyro.factor("flat", jnp.log1p(-shock))
        news = floor + shock * (series[:-1] - mu) ** 2
        later = scan(lambda last, new: (new + memory * last,) * 2, first, news)[1]
        numpyro.sample("data", dist.Normal(mu, jnp.sqrt(jnp.append(first, later))), obs=series)

    ranges = {"mu": (-50, 50), "alpha0": (0, 50), "alpha1": (0, 1), "beta1": (0, 1)}
    model = ps.Likelihood(log_likelihood, ranges, constraint=lambda p: p[:, 2] + p[:, 3] < 1)
    return Task(model, None, miss, in_numpyro)


def mixture(data: Path) -> Task:
    given, miss = posteriordb(data, "mixture")

    def total(m1: Any, m2: Any, s1: Any, s2: Any, share: Any, xp: Any = np) -> Any:
        one, other = (
            xp.log(w / s) - 0.5 * ((given["y"] - m) / s) ** 2
            for w, m, s in ((share, m1, s1), (1 - share, m2, s2))
        )
        return (xp.logaddexp(one, other) - 0.5 * np.log(2 * np.pi)).sum(axis=-1)

    def in_numpyro(numpyro: Any, dist: Any, jnp: Any) -> None:
        ordered = dist.ImproperUniform(dist.constraints.ordered_vector, (), (2,))
        means = numpyro.sample("means", ordered)
        m1, m2 = (numpyro.deterministic(f"mu{i + 1}", means[i]) for i in range(2))
        s1, s2 = (numpyro.sample(name, dist.HalfNormal(2)) for name in ("sigma1", "sigma2"))
        share = numpyro.sample("theta", dist.Beta(5, 5))
        numpyro.factor("data", total(m1, m2, s1, s2, share, jnp) - (means**2).sum() / 8)

    parameters = dict.fromkeys(("mu1", "mu2"), stats.norm(0, 2))
    parameters |= dict.fromkeys(("sigma1", "sigma2"), stats.halfnorm(0, 2))
    model = ps.Likelihood(
        lambda theta: total(*theta.T[:, :, None]),
        parameters | {"theta": stats.beta(5, 5)},
        constraint=lambda theta: theta[:, 0] < theta[:, 1],
    )
    return Task(model, None, miss, in_numpyro)


def kilpisjarvi(data: Path) -> Task:
    given, miss = posteriordb(data, "kilpisjarvi")
    normals = {name: (given[f"pmu{name}"], given[f"ps{name}"]) for name in ("alpha", "beta")}

    def in_numpyro(numpyro: Any, dist: Any, jnp: Any) -> None:
        alpha, beta = (numpyro.sample(name, dist.Normal(*n)) for name, n in normals.items())
        sigma = numpyro.sample("sigma", dist.Uniform(0, 50))
        numpyro.sample("data", dist.Normal(alpha + beta * given["x"], sigma), obs=given["y"])

    parameters = {name: stats.norm(*map(float, n)) for name, n in normals.items()}
    model = ps.Model(
        lambda theta: theta[:, :1] + theta[:, 1:2] * given["x"],
        parameters | {"sigma": (0, 50)},
        ps.Gaussian("sigma"),
    )
    return Task(model, given["y"], miss, in_numpyro, {"dense_mass": True})


_POSTERIORDB = (lynx_hare, eight_schools, garch, mixture, kilpisjarvi)
TASKS = {f.__name__: f for f in (puromycin, theophylline, large_population, *_POSTERIORDB)}
