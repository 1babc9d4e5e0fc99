"""What solvers know of an integral over the data: f_KL(y) = KL[p(x | y) ‖ p(x)], in nats."""

from collections.abc import Callable
from typing import ClassVar, Protocol, runtime_checkable

from priorsmith.core.arrays import Array
from priorsmith.information.banded import Banded


class DataMarginal(Protocol):
    """The data's distribution p(x) = Σ w p(x | y) under one prior."""

    linearised: ClassVar[bool]

    def divergence(self, predictions: Array) -> Array:
        """f_KL, (n, m) -> (n,)."""

    def around(self, predictions: Array, nearby: Array) -> tuple[Array, Array]:
        """f_KL at (n, m) predictions, and its changes (n, s) at (n, s, m) very near them.

        The changes are right to first order only, if `linearised`.
        """


class SummedMarginal(DataMarginal, Protocol):
    def gram(self, predictions: Array, base: Array) -> Banded:
        """∫ q_r q_s / p(x), where q_r is p(x | y_r), less p(x | y_base[r]) if base[r] < r."""


class SampledMarginal(DataMarginal, Protocol):
    def overlap(self) -> Array:
        """∫ p(x | y_a) p(x | y_b) / p(x) for the prior's own K atoms, (K, K)."""


@runtime_checkable
class SummedEvaluator(Protocol):
    """Integrals by a fixed rule, so that f_KL is smooth and Newton's method applies."""

    method: str

    def marginal(self, predictions: Array, weights: Array) -> SummedMarginal: ...

    def channel(self, predictions: Array) -> Callable[[Array], Array]:
        """The map from weights to f_KL on points that stay put."""

    def position(self, predictions: Array) -> Array:
        """(n,) keys. `gram` is narrowest for rows in this order."""

    def refined(self) -> "SummedEvaluator":
        """A finer rule, to check a result."""


class SampledEvaluator(Protocol):
    """Integrals by `draws` simulated data for each point."""

    method: str
    flops: float  # about what one draw costs, for each pair of neighbouring points

    def most_draws(self, points: Array) -> int:
        """The most draws that one marginal can hold for these (n, m) predictions."""

    def marginal(
        self, predictions: Array, weights: Array, draws: int, seed: int, focus: Array | None = None
    ) -> SampledMarginal:
        """f_KL is most exact near the predictions `focus`, which default to the prior's own."""
