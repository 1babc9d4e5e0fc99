"""Rodas5P (Steinebach 2023), a stiff method of order 5, compiled for one network.

A Rosenbrock step has no inner iteration, so all points run the same instructions, each at its own
step size. Stage i solves (1/γh - J) kᵢ = f(t + cᵢh, y + Σ aᵢⱼkⱼ) + Σ Cᵢⱼkⱼ/h + dᵢh ∂f/∂t.
"""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import sympy

from priorsmith.core.arrays import Array
from priorsmith.models.sbml.equations import PHASE, TIME, Equations, NotCompilableError, symbol
from priorsmith.models.sbml.evaluation import Evaluation, slope, with_safe_powers
from priorsmith.models.sbml.lanes import INDEX, WIDTH, Lanes, Program

# A table's first rows. A point is integrated from START for the time SPAN, of which DONE is done.
# STEP is the size of its next step, or 0 to start anew. It fails after STEPS more steps.
DONE, STEP, STEPS, START, SPAN, RELATIVE, ABSOLUTE = range(7)
_MOST_PRODUCTS = 10_000  # in one factorisation; more would take long to compile
_VANISHED = 1e-150  # products of smaller numbers underflow, which is slow
_FIRST_STEP = 1e-4  # of the span
_FIRST_BUDGET = 40  # steps, after which the points that are not done are packed together
_ANY_BUDGET = 100_000  # which still returns in time for Ctrl-C

_GAMMA = 0.21193756319429014
_LAST = [
    *(-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256),
    *(0.030198172008377946, 1, 1),
]
_A = [
    [3.0],
    [2.849394379747939, 0.45842242204463923],
    [-6.954028509809101, 2.489845061869568, -10.358996098473584],
    [2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641],
    *(_LAST[:count] for count in (5, 6, 7)),
]
_C = [
    [-14.155112264123755],
    [-17.97296035885952, -2.859693295451294],
    [147.12150275711716, -1.41221402718213, 71.68940251302358],
    [165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306],
    [
        *(24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125),
        -0.6610691825249471,
    ],
    [
        *(30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783),
        *(-19.097331116725623, -28.087943162872662),
    ],
    [
        *(37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047),
        *(-40.06618937091002, -54.66780262877968, -9.48861652309627),
    ],
]
_NODES = [0.6358126895828704, 0.4095798393397535, 0.9769306725060716, 0.4288403609558664, 1, 1, 1]
_D = [-0.42387512638858027, -0.3384627126235924, 1.8046452872882734, 2.325825639765069, 0, 0, 0]
_LATER = len(_NODES)  # stages after the first
# For each of those: cᵢ, dᵢ, and then aᵢⱼ and Cᵢⱼ by turns.
_TABLEAU = np.array(
    [
        np.pad([node, d, *np.ravel([a, c], "F")], (0, 2 * (_LATER - len(a))))
        for node, d, a, c in zip(_NODES, _D, _A, _C, strict=True)
    ]
)
_TABLEAU_ADDRESS = _TABLEAU.ctypes.data
_SLACK = sympy.Symbol("<slack>", real=True)


class Stepper:
    """Integrates the columns of a table, in which `rows` says where each name stands."""

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        names = [PHASE.name, *equations.initial]
        self.rows = {name: row for row, name in enumerate(names, ABSOLUTE + 1)}
        self._run = _Recorder(equations, self.rows).program.compile()

    def advance(self, table: Array, end: Array | float, steps: int) -> None:
        """From START to `end`, in place. Where a point fails, its state and DONE become NaN.

        `table` is C-contiguous, and has a multiple of `WIDTH` columns.
        """
        table[SPAN], table[STEPS] = end - table[START], steps
        table[DONE] *= 0  # which keeps the mark of a failure
        self._finish(table, _FIRST_BUDGET)
        table[START] = end

    def _finish(self, table: Array, budget: int) -> None:
        budget = budget if table.shape[1] > 2 * WIDTH else _ANY_BUDGET
        self._run(table.ctypes.data, table.shape[1], _TABLEAU_ADDRESS, budget)
        if len(behind := (table[DONE] < table[SPAN]).nonzero()[0]):
            rest = table.take(padded(behind), axis=1)
            self._finish(rest, 2 * budget)
            table[:, behind] = rest[:, : len(behind)]


def padded(points: Array) -> Array:
    """Indices, with the last repeated to fill its block."""
    return np.append(points, points[-1:].repeat(-len(points) % WIDTH))


class _Recorder:
    """Records the `program` that takes up to `limit` steps for each point."""

    def __init__(self, equations: Equations, rows: dict[str, int]) -> None:
        self._state, self._rows = list(map(symbol, equations.rates)), rows
        self._rates = [
            with_safe_powers(r, {*self._state}, _SLACK) for r in equations.rates.values()
        ]
        pattern = [
            (i, j)
            for i, names in enumerate(rate.free_symbols for rate in self._rates)
            for j, name in enumerate(self._state)
            if name in names
        ]
        self._elimination = _Elimination(pattern, len(self._state))
        self._jacobian = {(i, j): slope(self._rates[i], self._state[j]) for i, j in pattern}
        self._drifts = {i: slope(r, TIME) for i, r in enumerate(self._rates) if r.has(TIME)}
        self.program = Program()
        self._stages = self.program.scratch((_LATER + 1) * len(self._state))
        self.program.each_block(self._block)

    def _block(self, address: Callable[[int], Any]) -> None:
        program = self.program
        self._start, self._span, self._relative, self._absolute = (
            program.load(address(row)) for row in (START, SPAN, RELATIVE, ABSOLUTE)
        )
        fixed = set().union(*(rate.free_symbols for rate in self._rates))
        names = sorted(name.name for name in fixed - {TIME, _SLACK, *self._state})
        values = {symbol(name): program.load(address(self._rows[name])) for name in names}
        self._constants = Evaluation(program, values | {_SLACK: 100 * self._absolute})
        moving = [DONE, STEP, STEPS, *(self._rows[name.name] for name in self._state)]
        last = program.repeat(self._try, [program.load(address(r)) for r in moving], program.limit)
        for row, value in zip(moving, last, strict=True):
            program.store(address(row), value)

    def _try(self, _: Any, values: list[Lanes]) -> tuple[list[Lanes], Any]:
        """One step, which each point takes or refuses by its own error."""
        done, wanted, steps, *state = values
        left, wanted = self._span - done, (wanted > 0).choose(wanted, _FIRST_STEP * self._span)
        active, step = left > 0, wanted.at_most(left)
        reached, errors, finite = self._step(self._start + done, step, state)
        square = self.program.lanes(0)
        for old, new, error in zip(state, reached, errors, strict=True):
            ratio = error / (self._absolute + self._relative * abs(old).at_least(abs(new)))
            square += ratio * ratio
        square *= 1 / max(len(state), 1)
        taken, last = active & (square <= 1), wanted >= left
        growth = (0.9 * (square.log() * -0.1).exp()).at_most(6)
        proposed = step * (growth > 0.2).choose(growth, 0.2)
        # A step that was cut short says little about the next.
        wanted = active.choose((taken & last).choose(proposed.at_least(wanted), proposed), wanted)
        steps -= active.choose(1, 0)
        failed = active & (~finite | (steps < 0) | (wanted <= 1e-15 * done))
        done = taken.choose(last.choose(self._span, done + step), done)
        reached = [(abs(new) < _VANISHED).choose(0, new) for new in reached]
        state = [taken.choose(new, old) for old, new in zip(state, reached, strict=True)]
        done, *state = (failed.choose(math.nan, value) for value in (done, *state))
        return [done, wanted, steps, *state], (done < self._span).any()

    def _step(
        self, time: Lanes, step: Lanes, state: list[Lanes]
    ) -> tuple[list[Lanes], list[Lanes], Lanes]:
        """The new state, its errors, and whether the old state and its rates are finite."""
        program, builder, count = self.program, self.program.builder, len(state)
        here, inverse = self._at(time, state), 1 / step
        rates = list(map(here, self._rates))
        drifts = {i: step * here(drift) for i, drift in self._drifts.items()}
        matrix = {place: here(-entry) for place, entry in self._jacobian.items()}
        for i in range(count):
            matrix[i, i] = inverse * (1 / _GAMMA) + matrix.get((i, i), 0)
        solve = self._elimination.solver(matrix)

        def slot(stage: Any, i: int) -> Any:
            return builder.gep(
                self._stages, [builder.add(builder.mul(stage, INDEX(count)), INDEX(i))]
            )

        def solved(stage: Any, sides: list[Lanes], share: Lanes | float) -> list[Lanes]:
            own = solve([x + share * drifts[i] if i in drifts else x for i, x in enumerate(sides)])
            for i, value in enumerate(own):
                program.store(slot(stage, i), value)
            return own

        def later(number: Any, _: list[Lanes]) -> tuple[list[Lanes], None]:
            stage, row = builder.add(number, INDEX(1)), builder.mul(number, INDEX(2 + 2 * _LATER))

            def pair(place: Any) -> list[Lanes]:
                first = builder.add(row, builder.mul(place, INDEX(2)))
                return [program.number(builder.add(first, INDEX(k))) for k in (0, 1)]

            def add(earlier: Any, sums: list[Lanes]) -> tuple[list[Lanes], None]:
                own = [program.load(slot(earlier, i)) for i in range(count)]
                terms = [w * k for w in pair(builder.add(earlier, INDEX(1))) for k in own]
                return [total + term for total, term in zip(sums, terms, strict=True)], None

            sums = program.repeat(add, state + [program.lanes(0)] * count, stage)
            point, (node, share) = sums[:count], pair(INDEX(0))
            there = self._at(time + node * step, point)
            pairs = zip(self._rates, sums[count:], strict=True)
            return point + solved(stage, [there(f) + x * inverse for f, x in pairs], share), None

        finite = abs(sum([*rates, *state], program.lanes(0))) < math.inf
        last = program.repeat(later, state + solved(INDEX(0), rates, _GAMMA), INDEX(_LATER))
        errors = last[count:]
        return [x + k for x, k in zip(last[:count], errors, strict=True)], errors, finite

    def _at(self, time: Lanes, state: list[Lanes]) -> Evaluation:
        values = dict(zip(self._state, state, strict=True)) | {TIME: time}
        return Evaluation(self.program, values, self._constants)


class _Elimination:
    """Gaussian elimination of a sparse matrix, in the order that fills it least (Markowitz).

    Pivots stay on the diagonal. A bad one spoils the step, and a shorter step makes it large.
    """

    def __init__(self, pattern: Collection[tuple[int, int]], size: int) -> None:
        filled = np.zeros((size, size), dtype=bool)
        for place in pattern:
            filled[place] = True
        self._pivots: list[tuple[int, list[int], list[int]]] = []  # with the rows and columns left
        waiting = np.ones(size, dtype=bool)
        for _ in range(size):
            np.fill_diagonal(filled, False)
            pivot = int(np.where(waiting, filled.sum(axis=0) * filled.sum(axis=1), np.inf).argmin())
            rows, columns = np.flatnonzero(filled[:, pivot]), np.flatnonzero(filled[pivot])
            self._pivots.append((pivot, rows.tolist(), columns.tolist()))
            filled[np.ix_(rows, columns)] = True
            filled[pivot] = filled[:, pivot] = waiting[pivot] = False
        if sum(len(rows) * len(columns) for _, rows, columns in self._pivots) > _MOST_PRODUCTS:
            raise NotCompilableError("too many couplings")

    def solver(self, matrix: dict[tuple[int, int], Lanes]) -> Callable[[list[Lanes]], list[Lanes]]:
        """Factorises `matrix` in place."""
        for k, rows, columns in self._pivots:
            matrix[k, k] = 1 / matrix[k, k]
            for i in rows:
                matrix[i, k] *= matrix[k, k]
                for j in columns:
                    matrix[i, j] = matrix.get((i, j), 0) - matrix[i, k] * matrix[k, j]

        def solve(x: list[Lanes]) -> list[Lanes]:
            for k, rows, _ in self._pivots:
                for i in rows:
                    x[i] -= matrix[i, k] * x[k]
            for k, _, columns in reversed(self._pivots):
                for j in reversed(columns):
                    x[k] -= matrix[k, j] * x[j]
                x[k] *= matrix[k, k]
            return x

        return solve
