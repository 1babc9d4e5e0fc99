"""`fit` to 2,000 effective samples, beside nautilus, dynesty, emcee and NumPyro's NUTS.

    python benchmarks/fit.py --data DIR                       # every task and peer
    python benchmarks/fit.py --data DIR --peers --seeds 0 1 2 # ours alone
    python benchmarks/fit.py --ranks                          # ranks of the truth; no data

Times are CPU seconds on one thread, without imports but with compilation. `miss` is at most 1 for
a right answer. A peer is stopped at `--limit` times our time. fit_tasks.py says what DIR holds.
"""

import argparse
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from pathlib import Path

import numpy as np
from fit_tasks import TASKS, Task
from scipy import stats
from threadpoolctl import threadpool_limits

import priorsmith as ps
from priorsmith.core.arrays import Array

WANTED = 2000
Samples = tuple[Array, Array | None]  # points, and their weights if they have any


def ours(task: Task, seed: int) -> Samples:
    posterior = ps.fit(task.model, task.observation, seed=seed).posterior
    return posterior.points, posterior.weights


def likelihood(task: Task) -> Callable[[Array], Array]:
    return lambda theta: task.model.log_likelihood(task.observation, theta).clip(min=-1e300)


def nautilus(task: Task, seed: int) -> Samples:
    """Vectorised, with half its default live points and one network, which makes it faster."""
    from nautilus import Sampler

    space = task.model.space
    options = {"n_live": 1000, "n_networks": 1, "vectorized": True, "seed": seed}
    sampler = Sampler(space.from_unit, likelihood(task), n_dim=space.dimension, **options)
    sampler.run(n_eff=WANTED)
    points, log_weights, _ = sampler.posterior()
    return points, np.exp(log_weights)


def dynesty(task: Task, seed: int) -> Samples:
    """Its defaults, which give about 2,000 effective samples. It takes one point a call."""
    from dynesty import NestedSampler

    space, batched, rng = task.model.space, likelihood(task), np.random.default_rng(seed)
    sampler = NestedSampler(
        lambda point: batched(point[None])[0], space.from_unit, space.dimension, rstate=rng
    )
    sampler.run_nested(print_progress=False)
    return sampler.results.samples, sampler.results.importance_weights()


def emcee(task: Task, seed: int) -> Samples:
    """Vectorised, in normal scores, by differential evolution from the best of 20,000 draws."""
    from emcee import EnsembleSampler, moves

    space, batched = task.model.space, likelihood(task)

    def log_density(scores: Array) -> Array:
        return batched(space.from_scores(scores)) - np.vecdot(scores, scores) / 2

    np.random.seed(seed)  # noqa: NPY002 - emcee starts from it
    walkers = max(64, 4 * space.dimension)
    draws = np.random.default_rng(seed).standard_normal((20_000, space.dimension))
    start: Array | None = draws[np.argsort(-log_density(draws))[:walkers]]
    options = {"vectorize": True, "moves": moves.DEMove()}
    sampler = EnsembleSampler(walkers, space.dimension, log_density, **options)
    while True:
        sampler.run_mcmc(start, max(200, sampler.iteration // 4))
        start, half = None, sampler.iteration // 2
        memory = sampler.get_autocorr_time(discard=half, tol=0).max()
        if half > 20 * memory and half * walkers > WANTED * memory:
            return space.from_scores(sampler.get_chain(discard=half, flat=True)), None


def numpyro(task: Task, seed: int) -> Samples:
    """One chain in double precision: 500 steps to adapt, and then batches of as many."""
    import jax
    import numpyro
    from numpyro import diagnostics, distributions, infer

    numpyro.enable_x64()
    kernel = infer.NUTS(lambda: task.numpyro(numpyro, distributions, jax.numpy), **task.nuts)
    state = kernel.init(jax.random.key(seed), 500, model_args=(), model_kwargs={})
    constrain = jax.jit(jax.vmap(kernel.postprocess_fn((), {})))

    @jax.jit
    def batch(state: object) -> tuple[object, object]:
        return jax.lax.scan(lambda s, _: (s := kernel.sample(s, (), {}), s.z), state, length=500)

    state, parts = batch(state)[0], []
    while True:
        state, draws = batch(state)
        sites = constrain(draws)
        parts.append(np.column_stack([sites[n] for n in task.model.space.names if n in sites]))
        if diagnostics.effective_sample_size(np.vstack(parts)[None]).min() >= WANTED:
            return np.vstack(parts), None


METHODS = {f.__name__: f for f in (ours, nautilus, dynesty, emcee, numpyro)}


def measured(name: str, data: Path, method: str, seed: int, limit: float) -> tuple[float, float]:
    """Seconds and miss. Past the `limit`, a timer ends this process."""
    task = TASKS[name](data)
    import_module("priorsmith.posterior.fit" if method == "ours" else method)
    signal.setitimer(signal.ITIMER_PROF, limit)
    start = time.process_time()
    with threadpool_limits(1), np.errstate(all="ignore"):
        points, weights = METHODS[method](task, seed)
    seconds = time.process_time() - start
    weights = np.ones(len(points)) if weights is None else weights
    return seconds, task.miss(points, weights / weights.sum())


def side_by_side(options: argparse.Namespace) -> None:
    print(f"| Task | priorsmith | {' | '.join(options.peers)} |")
    for name in options.tasks:
        for seed in options.seeds:
            cells, limit = [], 0.0
            for method in ["ours", *options.peers]:
                try:
                    with ProcessPoolExecutor(1) as process:
                        run = process.submit(measured, name, options.data, method, seed, limit)
                        seconds, miss = run.result()
                    cells.append(f"{seconds:.1f} ({miss:.2f})")
                    limit = limit or options.limit * seconds
                except BrokenProcessPool:
                    cells.append(f"> {limit:.1f}")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def ranks(count: int) -> None:
    """Data simulated from the prior put the truth at a uniform rank in each posterior."""
    times, rng = np.linspace(0, 4, 12), np.random.default_rng(0)
    model = ps.Model(
        lambda theta: theta[:, :1] * np.exp(-theta[:, 1:2] * times),
        {"height": (0.5, 2), "rate": stats.loguniform(0.1, 3), "sigma": (0.02, 0.3)},
        ps.Gaussian("sigma", detection_limit=0.1),
        constraint=lambda theta: theta[:, 1] < 1.5 * theta[:, 0],
        correlation=[[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]],
    )
    truths, found = model.space.sample(count, rng), []
    for seed, (truth, data) in enumerate(
        zip(truths, model.noise.sample(model.forecast(truths), rng), strict=True)
    ):
        data[rng.choice(len(data), 2, replace=False)] = np.nan
        posterior = ps.fit(model, data, seed=seed).posterior
        found.append(posterior.weights @ (posterior.points < truth))
    for name, column in zip(model.space.names, np.transpose(found), strict=True):
        print(f"{name}: Kolmogorov-Smirnov p = {stats.kstest(column, 'uniform').pvalue:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--peers", nargs="*", choices=METHODS, default=list(METHODS)[1:])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--limit", type=float, default=10)
    parser.add_argument("--ranks", type=int, nargs="?", const=200, metavar="DATA_SETS")
    options = parser.parse_args()
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    if options.ranks:
        ranks(options.ranks)
    else:
        side_by_side(options)


if __name__ == "__main__":
    main()
