"""log p(x) for many simulated data sets, with the doubt about each.

An importance sample's log p(x) is too low on average. With the θ that made x among its draws it
is too high (Foster et al. 2020), by as much to first order. So the two bracket the truth.
"""

from dataclasses import dataclass, fields, replace
from functools import reduce

import numpy as np
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.information.continuous.proposals import Proposals
from priorsmith.information.continuous.view import View, rows_of

_ENOUGH = 24  # effective draws of the prior, below which a posterior gets proposals of its own
_HELD = 4_000_000  # numbers in memory at a time


@dataclass(frozen=True)
class Effort:
    """Draws of the prior that data sets share, and each one's own `starts` and `draws`."""

    pool: int = 4096
    starts: int = 3
    draws: int = 16


@dataclass(frozen=True, eq=False)
class Marginals:
    """For each data set, (n,): the middle `value` of log p(x), and the bracket's `width`.

    `missed` is near 1 where the true θ lay in a part of the posterior that no draw could reach.
    Its mean estimates the share of p(x) that the values leave out. `draws` (n, d) are scores from
    the posteriors.
    """

    value: Array
    width: Array
    missed: Array
    draws: Array


class Pool:
    """Draws of the prior. They integrate wide posteriors, and start the search for narrow ones."""

    def __init__(self, view: View, effort: Effort, rng: np.random.Generator) -> None:
        self._view, self._effort, self._rng = view, effort, rng
        half = min(effort.pool, max(5 * _HELD // view.width, 64)) // 2
        self._sizes: list[Array] = []
        self._scores = np.vstack([view.prior.draw(half, rng) for _ in range(2)])
        self._outputs = view.outputs(self._scores)

    def marginals(self, data: list[Array], truth: Array | None = None) -> Marginals:
        """`truth` (n, d) are the scores that made the `data`, if this view's prior did."""
        view, effort = self._view, self._effort
        size = np.clip(_HELD // (effort.draws * (view.dimension + 1) * view.width), 1, 256)
        chunks = [slice(first, first + size) for first in range(0, len(data[0]), size)]
        found = [self._chunk(rows_of(data, c), None if truth is None else truth[c]) for c in chunks]
        columns = [[getattr(part, field.name) for part in found] for field in fields(Marginals)]
        return Marginals(*map(np.concatenate, columns))

    def sufficient(self) -> Effort:
        """With a smaller pool, if that would have served nearly all the data sets so far."""
        spare = np.quantile(np.concatenate(self._sizes), 0.05) / (2 * _ENOUGH)
        pool = self._effort.pool >> int(np.log2(max(spare, 1)))
        return replace(self._effort, pool=max(pool, min(512, self._effort.pool)))

    def _chunk(self, data: list[Array], truth: Array | None) -> Marginals:
        view, count = self._view, len(data[0])
        parts = list(zip(view.parts, data, self._outputs, strict=True))
        tables = [part.noise.log_likelihood_table(x, y).T for part, x, y in parts]
        table = reduce(np.add, tables)
        own = None if truth is None else view.log_likelihood(data, view.outputs(truth))
        value, width, effective, picks = self._average(table, own, halves=True)
        found = Marginals(value, width, np.zeros(count), self._scores[picks])
        self._sizes.append(effective)
        narrow = np.flatnonzero(effective < _ENOUGH)
        if len(narrow):
            blurred = [
                entries[narrow]
                if part.blurred is part.noise
                else part.blurred.log_likelihood_table(x[narrow], y).T
                for (part, x, y), entries in zip(parts, tables, strict=True)
            ]
            ranking = reduce(np.add, blurred)
            if view.prior.size < np.inf:  # its draws repeat, and copies would hide other modes
                ranking = np.where(
                    self._copies(None if truth is None else truth[narrow]), -np.inf, ranking
                )
            starts = np.argpartition(-ranking, self._effort.starts, axis=1)
            local, gained = self._local(
                rows_of(data, narrow),
                self._scores[starts[:, : self._effort.starts]],
                None if truth is None else truth[narrow],
            )
            # A few draws of the prior that have met the posterior beat proposals that do worse.
            better = (gained > effective[narrow]) | (effective[narrow] < 3) & (gained > 0)
            for field in fields(Marginals):
                getattr(found, field.name)[narrow[better]] = getattr(local, field.name)[better]
        return found

    def _copies(self, truth: Array | None) -> Array:
        """Which of the pool's points repeat an earlier one, or else each row of `truth`."""
        copies = np.ones(len(self._scores), dtype=bool)
        copies[np.unique(self._scores, axis=0, return_index=True)[1]] = False
        return copies if truth is None else copies | (truth[:, None] == self._scores).all(axis=2)

    def _local(
        self, data: list[Array], starts: Array, truth: Array | None
    ) -> tuple[Marginals, Array]:
        """The estimates, and the effective number of draws behind each."""
        count, searched = starts.shape[:2]
        if truth is not None:
            starts = np.concatenate([starts, truth[:, None]], axis=1)
        proposals = Proposals(self._view, data, starts)
        draws = proposals.draw(self._effort.draws, self._rng)
        log_weights, own, missed = draws.log_weights.clip(min=-1e30), None, np.zeros(count)
        if truth is not None:
            own = proposals.retrace(truth, slice(None), self._rng)
            total = logsumexp(log_weights, axis=1)
            lost = proposals.retrace(truth, slice(searched), self._rng) == np.inf
            # The truth's own mode was added, and what it found is no longer missing.
            others = (softmax(log_weights, axis=1) * (draws.modes < searched)).sum(axis=1)
            missed = np.where(own == np.inf, 1, lost * np.maximum(others, 0.1))
            own = np.where(own == np.inf, total - np.log(log_weights.shape[1]), own)
        value, width, effective, picks = self._average(log_weights, own)
        effective[value < -1e29] = 0
        return Marginals(value, width, missed, draws.scores[np.arange(count), picks]), effective

    def _average(
        self, log_weights: Array, own: Array | None, halves: bool = False
    ) -> tuple[Array, Array, Array, Array]:
        """Of each row: the bracket's middle and width, the effective size, and a drawn column.

        Evenly spread draws do better than their effective size says. If the columns are two
        independent `halves`, their difference shows by how much.
        """
        count, largest = log_weights.shape[1], log_weights.max(axis=1)
        weights = (log_weights - largest[:, None]).clip(min=-40).astype(np.float32)
        running = np.exp(weights, out=weights).cumsum(axis=1)
        total = running[:, -1].astype(float)
        effective = total**2 / np.einsum("nk,nk->n", weights, weights)
        picks = (running < (self._rng.random(len(total)) * total)[:, None]).sum(axis=1)
        low, if_random = largest + np.log(total / count), 1 / effective - 1 / count
        variance = (2 * running[:, count // 2 - 1] / total - 1) ** 2 if halves else if_random
        if own is None:
            return low + variance / 2, variance, effective, picks
        high = np.logaddexp(low + np.log1p(-1 / count), own - np.log(count)) + variance - if_random
        # Draws that all missed the posterior bound nothing; the width still says that they did.
        width = np.minimum(high - low, 2 * np.log(count))
        return high - width / 2, width, effective, picks
