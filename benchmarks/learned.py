"""Priors, capacities, Bayes factors and rankings from draws alone, against the exact answers.

    python benchmarks/learned.py                          # every part, about 9 CPU minutes
    python benchmarks/learned.py priors large             # the timed parts, about 3
    python benchmarks/learned.py nfkb --data data/data_nfkb.csv

Likelihoods are hidden from the method, and used only to score it. Seconds are CPU time on one
thread, without imports. The table of cells is described in examples/nfkb/study.yaml.
"""

import argparse
import math
import time
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logsumexp, softmax
from threadpoolctl import threadpool_limits

from priorsmith.core.arrays import Array
from priorsmith.core.space import Space
from priorsmith.design.calls import rank_designs
from priorsmith.information.mutual import mutual_information
from priorsmith.learned.proposals import exploring
from priorsmith.learned.samples import measured_prior
from priorsmith.learned.select import select_simulator
from priorsmith.learned.surrogate import learn_surrogate
from priorsmith.models.builtin import bernoulli, exponentials, gaussian
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.noise.poisson import Poisson
from priorsmith.priors.capacity import channel_capacity
from priorsmith.questions import fit, optimal_prior
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.train import train_ratio
from priorsmith.selection.candidate import Candidate, Restriction

Lines = Iterator[str]
Table = tuple[Callable[[np.random.Generator], tuple[Array, Array]], Array]  # draws, and the channel
ROWS = 10_000
MANY_TIMES = np.linspace(1, 5, 26)


def counted_decay(times: Array, **parameters: tuple[float, float]) -> Model:
    """Amplitude and lifetime, and a background if there is a third parameter."""

    def predict(theta: Array) -> Array:
        return theta[:, :1] * np.exp(-times / theta[:, 1:2]) + theta[:, 2:].sum(axis=1)[:, None]

    return Model(predict, parameters, Poisson())


def polynomial(terms: int) -> Model:
    basis = np.vander(np.linspace(-1, 1, 20), terms, increasing=True)
    parameters = {f"c{i}": stats.norm() for i in range(terms)}
    return Model(lambda theta: theta @ basis.T, parameters, Gaussian(0.5))


def score_priors(name: str, model: Model, budget: int, seeds: int, tolerance: float) -> str:
    capacity = optimal_prior(model, tolerance=tolerance).mutual_information
    runs = []
    for seed in range(seeds):
        start = time.process_time()
        found = optimal_prior(model.as_simulator(), seed=seed, simulations=budget)
        seconds, atoms = time.process_time() - start, found.atoms
        truth = mutual_information(model.noise, model.predict(atoms.points), atoms.weights).value
        excess = found.mutual_information - truth
        runs.append((capacity - truth, excess, found.standard_error, seconds))
    losses, excesses, errors, times = np.transpose(runs)
    return (
        f"| {name} | {budget:,} | {capacity:.3f} | {losses.mean():.4f}, {losses.max():.4f} | "
        f"{excesses.min():+.3f} to {excesses.max():+.3f} | {(excesses / errors).max():.1f} | "
        f"{errors.max():.3f} | {times.max():.1f} |"
    )


PRIOR_HEADER = (
    "| Model | Simulations | Capacity | Below it: mean, worst | Reported − true | "
    "Most errors above | Standard error | Seconds |"
)


def small_models() -> dict[str, Model]:
    return {
        "coin, 10 tosses": bernoulli.build(10),
        "Gaussian": gaussian.build(0.1),
        "two decays": exponentials.build(),
        "Poisson, mean in [0, 20]": Model(lambda theta: theta, {"mean": (0, 20)}, Poisson()),
        "Poisson decay, 2 parameters": counted_decay(np.array([0.5, 2]), a=(0, 30), t=(0.3, 5)),
    }


def priors(options: argparse.Namespace) -> Lines:
    yield PRIOR_HEADER
    for name, model in small_models().items():
        yield score_priors(name, model, 10_000, options.seeds, 1e-5)


def likelihoods(options: argparse.Namespace) -> Lines:
    """The factored likelihood of `prior` beside the estimator of `infer`, on equal terms.

    Each fills a table of simulations by grid points, from which Blahut–Arimoto finds a prior.
    """
    yield "| Model | Estimator | Nats below capacity | Seconds to learn | Seconds for a table |"
    for name, model in small_models().items():
        space, rng = model.space, np.random.default_rng(0)
        theta = exploring(space, 7000, rng)
        data = model.noise.sample(model.predict(theta), rng).astype(float)
        ticks = [np.linspace(0, 1, round(400 ** (1 / space.dimension)))] * space.dimension
        grid = space.from_box(np.stack(np.meshgrid(*ticks), axis=-1).reshape(400, -1))
        capacity = optimal_prior(model, tolerance=1e-4).mutual_information
        for label, learn in (("factored", _factored), ("infer's", _general)):
            start = time.process_time()
            table_of = learn(space, theta, data)
            learnt = time.process_time()
            table = table_of(data[:3000], grid)
            seconds = f"{learnt - start:.1f} | {time.process_time() - learnt:.3f}"
            table -= logsumexp(table_of(data[:3000], theta[:1000]), axis=0)
            weights = channel_capacity(softmax(table, axis=1), tolerance=1e-3).atoms
            atoms = grid[weights.points[:, 0].astype(int)]
            truth = mutual_information(model.noise, model.predict(atoms), weights.weights).value
            yield f"| {name} | {label} | {capacity - truth:.4f} | {seconds} |"


def _factored(space: Space, theta: Array, data: Array) -> Callable[[Array, Array], Array]:
    found = learn_surrogate(space, theta, data, 0)
    noise, predict = found.model.noise, found.model.predict
    return lambda x, points: noise.log_likelihood_table(found.summarise(x), predict(points))


def _general(space: Space, theta: Array, data: Array) -> Callable[[Array, Array], Array]:
    estimator = RatioEstimator(train_ratio(theta, data, np.arange(len(theta)) % 7 == 0))
    return lambda x, points: estimator.table(x, points).T


def large(options: argparse.Namespace) -> Lines:
    yield PRIOR_HEADER
    yield score_priors(
        "four decays, 26 outputs", exponentials.build(4, MANY_TIMES), 100_000, 1, 0.01
    )


def discrete_table(channel: Array, shares: list[float] | None = None) -> Table:
    def draw(rng: np.random.Generator) -> tuple[Array, Array]:
        inputs = rng.choice(len(channel), ROWS, p=shares)
        return inputs, (channel[inputs].cumsum(axis=1) < rng.random((ROWS, 1))).sum(axis=1)

    return draw, channel


def normal_table(means: Array, widths: Array, shares: list[float] | None, outputs: int) -> Table:
    """One informative direction, mixed into `outputs` columns and then skewed."""
    mixing = np.linalg.qr(np.random.default_rng(0).standard_normal((outputs, outputs)))[0]

    def draw(rng: np.random.Generator) -> tuple[Array, Array]:
        inputs, values = (
            rng.choice(len(means), ROWS, p=shares),
            rng.standard_normal((ROWS, outputs)),
        )
        values[:, 0] = means[inputs] + widths[inputs] * values[:, 0]
        return inputs, np.exp(values @ mixing / 4)

    channel = stats.norm.pdf(np.linspace(-30, 40, 3000), means[:, None], widths[:, None])
    return draw, channel / channel.sum(axis=1, keepdims=True)


def tables(options: argparse.Namespace) -> Lines:
    saturating, spread = (
        np.array([0, 0, 0, 0.3, 1.5, 3, 3.8, 4, 4, 4, 4]),
        np.array([0, 1, 2, 4, 6]),
    )
    known = {
        "Z channel, 80 : 20": discrete_table(np.array([[1, 0], [0.5, 0.5]]), [0.8, 0.2]),
        "random, 12 × 16": discrete_table(np.random.default_rng(0).dirichlet(np.full(16, 0.3), 12)),
        "11 doses, saturating": normal_table(saturating, np.ones(11), None, 1),
        "widths alone": normal_table(np.zeros(3), np.array([0.3, 1, 4]), [0.6, 0.3, 0.1], 1),
        "5 outputs": normal_table(spread, np.ones(5), [0.1, 0.3, 0.3, 0.2, 0.1], 5),
    }
    yield "| Channel | Capacity | Error: mean, worst | Widest interval | Covered | Seconds |"
    for number, (name, (draw, channel)) in enumerate(known.items()):
        truth, start = channel_capacity(channel).mutual_information, time.process_time()
        draws = (draw(np.random.default_rng([number, k])) for k in range(options.tables))
        found = [measured_prior(*table, seed=k) for k, table in enumerate(draws)]
        errors = np.array([result.mutual_information for result in found]) - truth
        low, high = np.transpose([result.interval for result in found])
        covered = ((low <= truth) & (truth <= high)).sum()
        yield (
            f"| {name} | {truth:.3f} | {errors.mean():+.3f}, {np.abs(errors).max():.3f} | "
            f"{(high - low).max():.3f} | {covered} of {len(found)} | "
            f"{(time.process_time() - start) / len(found):.1f} |"
        )


def nfkb(options: argparse.Namespace) -> Lines:
    yield "| Times (min) | Rows used | Bits | 95% interval | Bits from 10 to 40 bins |"
    if not options.data.exists():
        return
    cells = pd.read_csv(options.data)
    for times in ([21], [0, 3, 21, 90, 120]):
        responses = cells[[f"response_{minutes}" for minutes in times]]
        found, binned = measured_prior(cells["signal"], responses), []
        for bins in (10, 40) if len(times) == 1 else ():
            counts = pd.crosstab(
                cells["signal"], pd.qcut(responses.iloc[:, 0], bins), normalize="index"
            )
            binned.append(
                f"{channel_capacity(counts.to_numpy()).mutual_information / math.log(2):.2f}"
            )
        value, low, high = np.array([found.mutual_information, *found.interval]) / math.log(2)
        yield (
            f"| {', '.join(map(str, times))} | {found.rows.sum():,} | {value:.2f} | "
            f"{low:.2f} to {high:.2f} | {' to '.join(binned)} |"
        )


def prior_predictions(model: Model, candidate: Candidate) -> Array:
    model = candidate.model or model
    restriction = Restriction(model.space, candidate.fix, candidate.tie)
    free = restriction.space.sample(400_000, np.random.default_rng(0))
    return model.predict(restriction.expand(free))


def factors(options: argparse.Namespace) -> Lines:
    full = Candidate[Model]("given")
    choices = {
        "coin: fair or not": (bernoulli.build(20), [Candidate(fix={"theta": 0.5})]),
        "polynomials, 20 outputs": (
            polynomial(3),
            [Candidate("given", model=polynomial(terms)) for terms in (1, 2)],
        ),
        "four decays or one, 26 outputs": (
            exponentials.build(4, MANY_TIMES),
            [Candidate("given", model=exponentials.build(1, MANY_TIMES))],
        ),
        "Poisson decay: background or not": (
            counted_decay(np.linspace(0, 3, 8), a=(5, 30), t=(0.5, 5), b=(0, 4)),
            [Candidate("given", fix={"b": 0})],
        ),
    }
    yield "| Choice | Under 3 | Worst miss | Mean error | Bounds true | Calibrated | Seconds |"
    for name, (model, rivals) in choices.items():
        candidates = {str(k): candidate for k, candidate in enumerate([full, *rivals])}
        draws = [prior_predictions(model, candidate) for candidate in candidates.values()]
        misses, errors, bounds, passed, seconds = [], [], [], 0, 0.0
        for seed in range(options.seeds):
            data = model.noise.sample(draws[seed % len(draws)][seed], np.random.default_rng(seed))
            exact = np.array([logsumexp(model.noise.log_likelihood(data, y)) for y in draws])
            start = time.process_time()
            found = select_simulator(model.as_simulator(), candidates, data, seed=seed)
            seconds += time.process_time() - start
            best, passed = found.preferred()["log_evidence"], passed + found.calibration.passed
            for row, truth in zip(found.rows, exact - exact[int(best)], strict=True):
                factor = row.scores["log_evidence"]
                bounds += [truth <= factor.value] if factor.bound else []
                if row.name != best and abs(truth) < 3:
                    misses.append(abs(factor.value - truth))
                    errors.append(factor.error)
        yield (
            f"| {name} | {len(misses)} | {max(misses, default=0):.2f} | {np.mean(errors):.2f} | "
            f"{sum(bounds)} of {len(bounds)} | {passed} of {options.seeds} | "
            f"{seconds / options.seeds:.1f} |"
        )


def puromycin(options: argparse.Namespace) -> Lines:
    """R's `Puromycin`, with σ unknown. The exact factors are those of the true likelihood."""
    yield "| Seed | Free | Exact log factor | Found | Seconds |"
    if not options.puromycin.exists():
        return
    table = pd.read_csv(options.puromycin)
    dose, treated = table["conc"].to_numpy(), (table["state"] == "treated").to_numpy()

    def rate(theta: Array) -> Array:
        speed, half, gain, shift = theta.T[:4, :, None]
        return (speed + gain * treated) * dose / (half * np.exp(shift * treated) + dose)

    priors = {"V": (50, 400), "K": stats.loguniform(0.005, 0.5), "gain": (-100, 100)}
    priors |= {"shift": (-2, 2), "sigma": stats.loguniform(1, 100)}
    model = Model(rate, priors, Gaussian("sigma"))
    fixed = {"both": [], "gain": ["shift"], "shift": ["gain"], "neither": ["gain", "shift"]}
    candidates = {k: Candidate("given", fix=dict.fromkeys(v, 0)) for k, v in fixed.items()}
    exact = {
        name: fit(Restriction(model.space, candidate.fix).restrict(model), table["rate"]).evidence
        for name, candidate in candidates.items()
    }
    for seed in range(min(options.seeds, 3)):
        start = time.process_time()
        found = select_simulator(model.as_simulator(), candidates, table["rate"], seed=seed)
        seconds = time.process_time() - start
        for name in ("both", "shift", "neither"):
            truth = exact[name].value - exact["gain"].value
            factor = found.log_bayes_factor(name, "gain")
            yield f"| {seed} | {name} | {truth:.2f} | {factor} | {seconds:.0f} |"


def design(options: argparse.Namespace) -> Lines:
    models = {f"{t:g}": exponentials.build(2, (1, t)) for t in (1.2, 2, 3, 5, 10, 30)}
    exact = {name: optimal_prior(model).mutual_information for name, model in models.items()}
    yield "| Seed | Pairs over three errors apart | In the exact order |"
    for seed in range(min(options.seeds, 3)):
        found = rank_designs(
            {name: model.as_simulator() for name, model in models.items()}, seed=seed
        )
        agree = [
            exact[better] > exact[worse]
            for (better, a), (worse, b) in combinations(
                zip(found.names, found.priors, strict=True), 2
            )
            if max(abs(exact[better] - exact[worse]), a.mutual_information - b.mutual_information)
            > 3 * math.hypot(a.standard_error, b.standard_error)
        ]
        yield f"| {seed} | {len(agree)} | {sum(agree)} |"


PARTS = {
    part.__name__: part
    for part in (priors, likelihoods, large, tables, nfkb, factors, puromycin, design)
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "parts", nargs="*", choices=[*PARTS, []], metavar="PART", help=", ".join(PARTS)
    )
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--data", type=Path, default=Path("data/data_nfkb.csv"))
    parser.add_argument("--puromycin", type=Path, default=Path("data/Puromycin.csv"))
    options, output = parser.parse_args(), Path(__file__).resolve().parent / "output"
    output.mkdir(exist_ok=True)
    for name in options.parts or PARTS:
        lines: list[str] = []
        with threadpool_limits(1):
            for line in PARTS[name](options):
                lines.append(line if lines else f"{line}\n{'|---' * (line.count('|') - 1)}|")
                print(lines[-1], flush=True)
        (output / f"learned_{name}.md").write_text("\n".join([*lines, ""]))
        print()


if __name__ == "__main__":
    main()
