"""Models that stand for a costly one in every section, and never call it."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.emulation.result import Emulation
from priorsmith.emulation.subject import Subject
from priorsmith.models.likelihood import Likelihood
from priorsmith.models.model import Model

Whole = TypeVar("Whole", bound=Model | Likelihood)
Results = Callable[[Array], Array]
Vary = Callable[[dict[str, Any]], Model]


class Emulated(Model):
    """`real` with `results` for its function. `vary(changes)` gives the like at other arguments."""

    def __init__(
        self, real: Model, results: Results, emulation: Emulation | None, vary: Vary | None
    ) -> None:
        def emulator(theta: Array, **_: Any) -> Array:
            return results(theta)

        args, fallible = real.function.args, real.may_fail
        super().__init__(emulator, real.space, real.noise, args=args, may_fail=fallible)
        self.emulation, self._vary = emulation, vary
        self.inexactness = emulation.error if emulation else 0.0

    def with_args(self, **changes: Any) -> Model:
        return self._vary(changes) if self._vary else self._refuse()

    def with_rows(self, sources: Array, **changes: Any) -> Model:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise InputError("the emulator knows the model only at the arguments that it was called at")


class EmulatedLikelihood(Likelihood):
    def __init__(self, real: Likelihood, results: Results, emulation: Emulation | None) -> None:
        super().__init__(lambda theta: results(theta)[:, 0], real.space)
        self.emulation = emulation


def standing_for(real: Whole, emulation: Emulation, vary: Vary | None = None) -> Whole:
    return _with_results(real, emulation.emulator.function(Subject(real)), emulation, vary)


def rehearsal(real: Whole, vary: Vary | None = None) -> Whole:
    """Gives the first call's results everywhere, which is enough to try settings on."""
    first = Subject(real).call(real.space.typical[None]).results
    return _with_results(real, lambda theta: first.repeat(len(theta), axis=0), None, vary)


def emulation_of(model: object) -> Emulation | None:
    return model.emulation if isinstance(model, Emulated | EmulatedLikelihood) else None


def _with_results(
    real: Whole, results: Results, emulation: Emulation | None, vary: Vary | None
) -> Whole:
    if isinstance(real, Model):
        return cast(Whole, Emulated(real, results, emulation, vary))
    return cast(Whole, EmulatedLikelihood(cast(Likelihood, real), results, emulation))
