"""What the likelihood is learnt on: the data, a simple form of them, or learnt summaries.

Each route that shows promise is fitted, and held-out simulations choose: the best route is the one
under which their data pick out their own parameters most surely.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import chdtri, log_softmax, ndtri, softmax
from scipy.stats import rankdata

from priorsmith.core.arrays import Array
from priorsmith.ratio.descent import MAX_STEPS, clearly_better
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.families import FAMILIES, Covariance, Experts
from priorsmith.ratio.latents import has_room_for_latents
from priorsmith.ratio.likelihood import fit_likelihood
from priorsmith.ratio.summaries import Regression, Summariser
from priorsmith.ratio.trained import ParameterFrame, Summaries, TrainedRatio
from priorsmith.ratio.views import View, views_of

REFERENCE_POINTS = 256  # four times as many where a table of densities is cheap
SCORED, RIVALS = 600, 384
FEWEST_TO_CHOOSE = 300  # simulations
WORTH_TRYING = 0.02  # nats that the ridge adds to the best route so far
USEFUL_VIEW = 0.05  # nats; the features of one that added less are not computed again
FAR_BEHIND = 0.3  # nats; such a route is not fitted again
SATURATED = 1.0  # nats of loss, below which too few rivals are left to compare by
DECADES = 2.0
HASTY_STEPS = 300  # of each network, in a round that need only say where to look next
_FOR_ROWS = ("gaussian", "covariance", "experts")
MOST_ROWS, MOST_ROW_PAIRS = 32, 40_000
FARTHEST = 100.0  # times the largest squared residual of any simulation
MARGINAL_DEPTH = 100.0  # log p(x) is floored this far below a typical true pair's log p(x | θ)


@dataclass(frozen=True, eq=False)
class Sample:
    """Finite simulations, of which the first `training` rows train and the others choose."""

    parameters: Array
    data: Array
    weights: Array  # in the fit of summaries
    training: int
    blocks: Sequence[Array]  # the data's columns, in the shapes that they came in
    noise: str
    rng: np.random.Generator
    device: torch.device
    last: TrainedRatio | None = None  # the round before's estimator
    thorough: bool = True

    @property
    def steps(self) -> int:
        return MAX_STEPS if self.thorough else HASTY_STEPS

    def regression(self, latents: bool = False) -> Regression:
        """On the views that served the last estimator, or else on all.

        With `latents`, the rows of a set may each have hidden variables.
        """
        views = self.last.summaries.useful_views(USEFUL_VIEW) if self.last else []
        if not views:
            scores = (self.parameters - self.parameters.mean(0)) / (self.parameters.std(0) + 1e-300)
            views = [View("vector", np.arange(self.data.shape[1]))]
            views += views_of(self.blocks, scores, self.data)
            sets = [view for view in views if latents and has_room_for_latents(view)]
            views += [View("latents", view.columns) for view in sets[:1]]
        return Regression(
            self.parameters, self.data, self.weights, self.training, views, self.rng, self.steps
        )

    @property
    def scored(self) -> slice:
        return slice(self.training, self.training + SCORED)

    @property
    def rivals(self) -> slice:
        return slice(min(self.training, RIVALS))


class Route:
    """A likelihood learnt on `values` (n, k), the `summaries` of the sample's data."""

    def __init__(self, sample: Sample, summaries: Summaries, values: Array | None = None) -> None:
        self.sample, self.name = sample, summaries.route
        self.values = Summariser(summaries)(sample.data) if values is None else values
        frame = ParameterFrame.around(sample.parameters)
        inputs, rows, training = frame(sample.parameters), self.values, sample.training
        if rows.ndim == 3:
            rows = rows[:, : max(MOST_ROW_PAIRS // len(rows), 1)]
            inputs, training = inputs.repeat(rows.shape[1], axis=0), training * rows.shape[1]
            rows = rows.reshape(-1, rows.shape[2])
        last = sample.last
        noise = _FOR_ROWS if self.name == "rows" and sample.noise == "auto" else sample.noise
        earlier = last.scores if last and last.summaries.route == self.name else None
        fit = fit_likelihood(
            *(inputs, rows, training, noise, sample.rng, sample.device, earlier),
            steps=sample.steps,
            curved=self.name != "learnt",
        )
        self.plain, self.coupled, self.featureless = fit.plain, fit.coupled, fit.featureless
        self.family, likelihood = fit.family, fit.likelihood
        cheap = fit.family == "gaussian" or self.values[0].size <= 2
        parts = {"curvature": likelihood.curvature, "waves": len(likelihood.frequencies)}
        trained = TrainedRatio(
            frame,
            fit.frame,
            fit.family,
            tuple(name for name, used in parts.items() if used),
            sample.parameters[: min(sample.training, REFERENCE_POINTS * (4 if cheap else 1))],
            {},
            fit.scores,
            fit.histories,
            summaries,
        )
        self.estimator = estimator = RatioEstimator(trained).to(sample.device)
        estimator.likelihood = likelihood
        with torch.no_grad():
            centres = likelihood.predict(estimator.inputs(sample.parameters))[0]
            encoded = estimator.encode(sample.data, self.values).view(
                len(centres), -1, len(centres.T)
            )
            estimator.farthest.fill_(FARTHEST * (encoded - centres[:, None]).square().sum(2).max())
        typical = estimator.log_density(
            sample.data[:300], sample.parameters[:300], self.values[:300]
        )
        estimator.lowest_marginal.fill_(np.median(typical) - MARGINAL_DEPTH)
        self.temper()

    def temper(self) -> None:
        """Lower r's power if held-out simulations find it overconfident, and score it on them."""
        self.estimator.sharpness.fill_(1.0)
        data, parameters, scored = self.sample.data, self.sample.parameters, self.sample.scored
        table = self.estimator.contrasts(
            data[scored], parameters[scored], parameters[self.sample.rivals], self.values[scored]
        )
        powers = 0.93 ** np.arange(24)
        losses = np.array([_losses(table)])
        for power in powers[1:]:
            losses = np.vstack([losses, _losses(power * table)])
            if losses[-1].mean() > losses[-2].mean():
                break
        best = losses.mean(axis=1).argmin()
        best = best if clearly_better(losses[best], losses[0], errors=1.5) else 0
        self.estimator.sharpness.fill_(powers[best])
        self.table, self.losses = powers[best] * table, losses[best]

    @property
    def saturated(self) -> bool:
        return bool(self.losses.mean() < SATURATED)

    @property
    def needs_no_logarithms(self) -> bool:
        return self.featureless or (self.family == "counts" and self.saturated)

    @property
    def information(self) -> float:
        """A lower bound on what this route draws from the data, in nats."""
        return float(np.log(self.table.shape[1]) - self.losses.mean())


def _losses(table: Array) -> Array:
    return -log_softmax(table, axis=1)[:, 0].clip(min=-30)


def best_route(sample: Sample) -> tuple[Route, dict[str, float]]:
    """The route to keep, and each one's information."""
    last = sample.last
    if sample.noise != "auto" or len(sample.data) < FEWEST_TO_CHOOSE:
        return Route(sample, Summaries()), {}
    regression = sample.regression() if last and last.summaries.route == "learnt" else None
    routes: list[Route] = []
    for summaries in _simple_routes(sample, last):
        name = summaries.route
        if name == "logarithms" and routes and routes[0].needs_no_logarithms:
            continue
        retry = name == "values" and sample.thorough and regression and regression.uses_values
        if retry or _is_in_the_running(name, sample):
            routes.append(Route(sample, summaries))
            if routes[-1].plain and name != "columns" and regression is None:
                break
    if routes and regression is None:
        regression = _promising_regression(sample, _best(routes), routes[0].coupled)
    if regression is not None:
        routes.append(_learnt(sample, regression, sample.thorough))
    routes = routes or [Route(sample, Summaries())]
    return _best(routes), {route.name: route.information for route in routes}


def _is_open(sample: Sample) -> bool:
    """Whether the choice of a route is to be made anew: the last had too few rivals to go by."""
    known = sample.last.routes.values() if sample.last else ()
    return sample.thorough or max(known, default=np.inf) > np.log(RIVALS) - SATURATED


def _is_in_the_running(name: str, sample: Sample) -> bool:
    last = sample.last
    if last is None or not last.routes or name == last.summaries.route:
        return True
    behind = max(last.routes.values()) - last.routes.get(name, -np.inf)
    return behind < FAR_BEHIND and _is_open(sample)


def _promising_regression(sample: Sample, best: Route, latents: bool) -> Regression | None:
    """The first stage of learnt summaries, if they may do better than the `best` other route."""
    exact = best.family in ("counts", "edges") and not best.coupled
    # Where the route pins the parameters already, the next round can judge it better.
    premature = best.saturated and not sample.thorough
    if best.plain or exact or premature or not _is_open(sample):
        return None
    regression = sample.regression(latents)
    unclear = best.featureless or best.saturated
    return regression if unclear or _added(regression, best) > WORTH_TRYING else None


def same_route(sample: Sample, summaries: Summaries) -> Route:
    """The route of these `summaries`, learnt anew."""
    assert sample.last is not None
    if summaries.route != "learnt":
        return Route(replace(sample, noise=sample.last.family), summaries)
    return _learnt(sample, sample.regression(), summaries.patches is not None)


def _best(routes: list[Route]) -> Route:
    """A route gives way only to one that is clearly better."""
    best = routes[0]
    for route in routes[1:]:
        best = route if clearly_better(route.losses, best.losses, errors=1) else best
    return best


def _learnt(sample: Sample, regression: Regression, deep: bool) -> Route:
    summaries, values, history = regression.refine(sample.rng, deep, sample.steps)
    fitting = [
        name for name in ("experts", "covariance") if values.shape[1] <= FAMILIES[name].most_outputs
    ]
    route = Route(replace(sample, noise=[*fitting, "channels"][0]), summaries, values)
    route.estimator.trained.histories["summaries"] = history
    return route


def _added(regression: Regression, route: Route) -> float:
    """The information that the ridge's predictions add to the route's posterior means."""
    sample, weights = route.sample, softmax(route.table, axis=1)
    own, predicted = regression.targets[sample.scored], regression.predictions[sample.scored]
    means = weights[:, :1] * own + weights[:, 1:] @ regression.targets[sample.rivals]
    errors, changes = own - means, predicted - means
    norms = np.linalg.norm(errors, axis=0) * np.linalg.norm(changes, axis=0) + 1e-300
    shares = ((errors * changes).sum(axis=0) / norms).clip(0, 0.999) ** 2
    return float((-np.log1p(-shares) - 2 / len(own)).clip(min=0).sum() / 2)


def _simple_routes(sample: Sample, last: TrainedRatio | None) -> Iterator[Summaries]:
    yield Summaries()
    data = sample.data
    if data.min() >= 0:
        least = np.where(data > 0, data, np.inf).min(axis=0)
        offsets = np.where((data > 0).all(axis=0) | np.isinf(least), 0, least) + 1e-300
        low, high = np.quantile(data[:1000] + offsets, [0.02, 0.98], axis=0)
        if np.log10(high / low).max() > DECADES or (last and "logarithms" in last.routes):
            yield Summaries("logarithms", offsets=offsets)
    if last is not None:
        if last.summaries.columns is not None:
            yield last.summaries
        return
    if data.shape[1] > Covariance.most_outputs:
        columns = _informative_columns(sample.parameters, data)
        if 0 < len(columns) <= min(Covariance.most_outputs, data.shape[1] / 2):
            yield Summaries("columns", columns=columns)
    for view in views_of(sample.blocks, sample.parameters, data):
        width, count = len(view.columns), view.columns.shape[-1]
        whole = view.kind == "set" and view.columns.size == data.shape[1]
        few = whole and width <= Experts.most_outputs and count <= MOST_ROWS
        if few and _are_alike(sample.parameters, view(data[:2000])):
            yield Summaries("rows", columns=view.columns.T)
            return


def _scores(values: Array) -> Array:
    """(n, m) -> (n, 2m): each column's normal scores and their sizes, standardised."""
    scores = ndtri(rankdata(values, axis=0) / (len(values) + 1))
    both = np.hstack([scores, np.abs(scores)])
    return (both - both.mean(axis=0)) / (both.std(axis=0) + 1e-9)


def _informative_columns(parameters: Array, data: Array) -> Array:
    """Those whose level or size goes with a parameter's."""
    basis = np.linalg.qr(_scores(parameters[:3000]))[0]
    squares = ((basis.T @ _scores(data[:3000])) ** 2).sum(axis=0).reshape(2, -1).max(axis=0)
    return np.flatnonzero(squares > chdtri(basis.shape[1], 0.01 / data.shape[1]))


def _are_alike(parameters: Array, view: Array) -> bool:
    """Whether the rows of a set (n, k, rows) have one distribution, at all parameters."""
    count, width, rows = view.shape
    scores = _scores(view.transpose(0, 2, 1).reshape(-1, width)).reshape(count, rows, -1)
    differences = (scores - scores.mean(axis=1, keepdims=True)).reshape(count, -1)
    basis = np.linalg.qr(np.column_stack([np.ones(count), _scores(parameters[:count])]))[0]
    return bool(((basis.T @ differences) ** 2).mean() < 2 * (differences**2).mean())
