"""The emulator: a Gaussian process through a model's results, most exact where that matters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from priorsmith.core.arrays import Array
from priorsmith.emulation.process import Cells, Kernel, Process, likeliest
from priorsmith.emulation.subject import Subject
from priorsmith.models.budget import Calls
from priorsmith.models.likelihood import Fittable

MOST_TRAINED = 3000  # calls; time grows as their cube
_MOST_TUNED = 400  # calls from which the kernel's numbers are learnt
_WILD = 30  # times the usual distance, beyond which results are drawn in
_CAUTION = 2.0  # an emulated log L loses its variance over twice this
_BEATEN = 4.0  # times the best error, at which a form of the emulator is no longer tuned


@dataclass(frozen=True, eq=False)
class Link:
    """Results (n, w) to what is emulated, in about noise widths from those at one call.

    A result whose `knee` is finite goes through asinh(y / knee), which makes products sums.
    """

    knees: Array
    origin: Array
    scales: Array

    @classmethod
    def at(cls, call: Calls, widths: Array, knees: Array) -> "Link":
        bent, result = np.isfinite(knees), call.results[0]
        origin = cls(knees, np.zeros(len(knees)), np.ones(len(knees)))(result)
        return cls(knees, origin, np.where(bent, np.hypot(knees, result), 1) / widths)

    def __call__(self, results: Array) -> Array:
        bent = np.isfinite(self.knees)
        values = np.where(bent, np.arcsinh(results / self.knees), results)
        return (values - self.origin) * self.scales

    def inverse(self, values: Array) -> Array:
        values, bent = values / self.scales + self.origin, np.isfinite(self.knees)
        if not bent.any():
            return values
        return np.where(bent, np.sinh(values.clip(-80, 80)) * np.where(bent, self.knees, 1), values)


@dataclass(frozen=True, eq=False)
class Emulator:
    """Of `calls` that worked, each `distances` (n,) from the results that matter.

    It depends on the columns `inputs` of θ, and fails where the nearest call is among `failures`.
    """

    calls: Calls
    distances: Array
    inputs: Array
    link: Link
    kernel: Kernel
    failures: Array

    @cached_property
    def _compressed(self) -> tuple[Array, Array, Array]:
        """Training values (n, k) along the principal axes (k, w), and the distances."""
        values, distances = self.link(self.calls.results), self.distances
        if distances.any():
            excess = (distances / (_WILD * np.quantile(distances[distances > 0], 0.6))).clip(min=1)
            shrink = (1 + np.log(excess)) / excess
            values, distances = values * shrink[:, None], distances * shrink
        if values.shape[1] < 8:
            return values, np.eye(values.shape[1]), distances
        rows = values / (1 + np.linalg.norm(values, axis=1, keepdims=True) * distances.any())
        _, sizes, axes = np.linalg.svd(rows, full_matrices=False)
        axes = axes[: max((sizes > 1e-7 * min(sizes[0], 100)).sum(), 1)]
        return values @ axes.T, axes, distances

    @cached_property
    def process(self) -> Process:
        values, _, distances = self._compressed
        return Process(self.kernel, self.calls.theta[:, self.inputs], values, distances)

    def tuned(self, knees: Array, afresh: bool) -> "Emulator":
        values, _, distances = self._compressed
        rows = np.unique(np.linspace(0, len(values) - 1, _MOST_TUNED).round().astype(int))
        theta = self.calls.theta[rows][:, self.inputs]
        kernel = likeliest(self.kernel, theta, values[rows], distances[rows], knees, afresh)
        tuned = replace(self, kernel=kernel)
        vars(tuned)["_compressed"] = self._compressed
        return tuned

    def results(self, theta: Array) -> Array:
        return self._results(self.process.mean(theta[:, self.inputs]))

    def results_and_deviation(self, theta: Array) -> tuple[Array, Array]:
        """Also (n,) the error that the process expects, in noise widths or nats."""
        values, deviations = self.process.mean_and_deviation(theta[:, self.inputs])
        return self._results(values), deviations

    def left_out(self) -> Array:
        """(n, w) each call's results, as the other calls predict them."""
        return self._results(self._compressed[0] - self.process.left_out()[0])

    def most_telling(self, pool: Array, weights: Array, count: int) -> Array:
        """`count` points of `pool` (k, d) whose calls would remove the most weighted doubt."""
        return pool[self.process.most_telling(pool[:, self.inputs], weights, count)]

    def safety(self, theta: Array) -> Array:
        """(n,) from 0 at a call that failed to 1 at one that worked. Below ½ the emulator fails."""
        if not len(self.failures):
            return np.ones(len(theta))
        known = (self.calls.theta, self.failures)
        own, *others = (self.kernel.chart(points[:, self.inputs]) for points in (theta, *known))
        good, bad = (cdist(own, other).min(axis=1) for other in others)
        return bad / (good + bad + 1e-300)

    def model(self, subject: Subject) -> Fittable:
        """`subject`'s model, with this emulator for its function."""
        return subject.stand_in(self.function(subject))

    def function(self, subject: Subject) -> Callable[[Array], Array]:
        mend = self.mender(subject)

        def emulator(theta: Array) -> Array:
            if not subject.scalar:
                return mend(self.results(theta), theta)
            # Far from every call, a trend could rise above the true peak.
            values, deviations = self.results_and_deviation(theta)
            return mend(values - deviations[:, None] ** 2 / (2 * _CAUTION), theta)

        return emulator

    def mender(self, subject: Subject) -> Callable[[Array, Array], Array]:
        """Makes results at `theta` what the noise can take, such as counts above zero."""
        known, first = self.calls.results, self.calls.theta[:1]
        signed, large = (subject.accepts(0 * known[:1] + value, first)[0] for value in (-2, 2))
        lowest = np.where((known.min(axis=0) >= 0) & ~signed, known.min(axis=0) / 100, -np.inf)
        highest = 1 - (1 - known.max(axis=0)) / 100
        highest = np.where((known.max(axis=0) <= 1) & ~large, highest, np.inf)

        def mend(results: Array, theta: Array) -> Array:
            if not (signed and large):
                results = results.clip(lowest, highest)
                if (wrong := ~subject.accepts(results, theta)).any():  # shares of a whole, perhaps
                    results[wrong] /= results[wrong].sum(axis=1, keepdims=True)
            if (wrong := ~subject.accepts(results, theta)).any():
                results[wrong] = known[self.nearest(theta[wrong])]
            if len(self.failures):
                results[self.safety(theta) < 0.5] = np.nan
            return results

        return mend

    def nearest(self, theta: Array) -> Array:
        """(n,) the call that each point resembles most."""
        both, kernel = (theta, self.calls.theta), self.kernel
        own, known = (kernel.chart(points[:, self.inputs]) / kernel.lengths for points in both)
        return np.asarray(cdist(own, known).argmin(axis=1))

    def _results(self, values: Array) -> Array:
        return self.link.inverse(values @ self._compressed[1])


class Trainer:
    """Fits emulators as calls come in. Each form keeps its kernel, and the best one is used.

    Predictions are tried as they are and on a log scale; a log L along the parameters' axes, and
    in coordinates that whiten the posterior.
    """

    def __init__(self, subject: Subject, inputs: Array) -> None:
        self.subject, self.inputs = subject, inputs
        self._kernels: dict[bool, Kernel] = {}
        self._rests = {False: 0, True: 0}  # rounds for which a form that lost is left alone
        self._modes = 1
        self._begun: dict[bool, int] = {}  # the calls that there were at its last fresh start
        low, middle, high = subject.space.from_scores(np.outer([-2, 0, 2], np.ones(len(inputs))))
        skewed = (low > 0) & (high - middle > 2 * (middle - low))
        self._knees = np.where(skewed, low, (high - low) / 2)[inputs]

    def train(
        self,
        calls: Calls,
        anchors: Calls | None = None,
        cloud: Array | None = None,
        cells: Cells | None = None,
    ) -> Emulator:
        """Exact near the results of `anchors`, or else everywhere.

        For a log L, the points `cloud` (k, d) span the posterior, and `cells` part its modes.
        """
        failures, calls = calls.theta[~calls.worked], calls[calls.worked]
        cloud = (calls.theta if cloud is None else cloud)[:, self.inputs]
        if (modes := len(cells.centres) if cells else 1) != self._modes:
            self._modes, self._rests[True] = modes, 0
            self._kernels.pop(True, None)
        found, links = {}, self._links(calls, anchors)
        for form in [form for form in links if not self._rests[form]] or links:
            values, distances = links[form](calls.results), np.zeros(len(calls))
            if anchors is not None:
                distances = cdist(values, links[form](anchors.results)).min(axis=1)
            kept = np.sort(np.lexsort([-np.arange(len(calls)), distances])[:MOST_TRAINED])
            kernel, fresh = self._start(form, values, distances)
            if form and self.subject.scalar:
                kernel = kernel.about(cloud, True, cells)
            else:
                kernel = kernel.about(calls.theta[:, self.inputs], False)
            emulator = Emulator(
                calls[kept], distances[kept], self.inputs, links[form], kernel, failures
            ).tuned(self._knees, fresh)
            self._kernels[form], found[form] = emulator.kernel, (self._error(emulator), emulator)
        least, best = min(found.values(), key=lambda pair: pair[0])
        for form in self._rests:
            beaten = form in found and found[form][0] > _BEATEN * least
            self._rests[form] = 2 if beaten else max(self._rests[form] - 1, 0)
        return best

    def _start(self, form: bool, values: Array, distances: Array) -> tuple[Kernel, bool]:
        """The last kernel, and whether to seek another too: it puts much down to noise."""
        if (kernel := self._kernels.get(form)) is None:
            kernel = Kernel.first(self._knees, float(np.median(np.linalg.norm(values, axis=1))))
        else:
            noisy = kernel.floor > 0.02 or (kernel.slack > 0.1 and distances.any())
            if not noisy or len(values) < 1.4 * self._begun[form]:
                return kernel, False
        self._begun[form] = len(values)
        return kernel, True

    def _links(self, calls: Calls, anchors: Calls | None) -> dict[bool, Link]:
        results, subject = calls.results, self.subject
        if anchors is None:
            ranks = results.argsort(axis=0).argsort(axis=0) - len(calls) / 2
            anchors = calls[np.argsort(np.vecdot(ranks, ranks))]
        steps = (
            1e-5 * np.median(np.abs(results), axis=0) + 1e-9 * np.abs(anchors.results[0]) + 1e-150
        )
        widths = subject.widths(anchors[:1], steps)
        plain = Link.at(anchors[:1], widths, np.full(len(steps), np.inf))
        one_sign = (results.min(axis=0) >= -1e-3 * widths) | (results.max(axis=0) <= 1e-3 * widths)
        if subject.scalar or not one_sign.any():
            return {False: plain} | ({True: plain} if subject.scalar else {})
        least = results[np.abs(results).argmin(axis=0), np.arange(len(steps))]
        floors = subject.widths(Calls(anchors.theta[:1], least[None]), steps)
        knees = np.where(one_sign, np.minimum(floors, widths).clip(min=1e-6 * widths), np.inf)
        return {False: plain, True: Link.at(anchors[:1], widths, knees)}

    def _error(self, emulator: Emulator) -> float:
        """A typical error of the calls that matter most, when each is left out."""
        count = max((emulator.distances == 0).sum(), 2 * self.inputs.sum() + 4)
        rows = np.argsort(emulator.distances, kind="stable")[:count]
        calls = emulator.calls[rows]
        found = emulator.left_out()[rows]
        errors = np.nan_to_num(self.subject.errors(calls, found), nan=1e30).clip(max=1e30)
        return float(np.mean(np.minimum(errors, 10 * np.median(errors))))
