"""One restart: a tabu search (Glover 1989) over which parameters to fix and to tie."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from priorsmith.core.progress import progress
from priorsmith.selection.search.moves import Move, Moves, Penalty, foreseeable
from priorsmith.selection.search.options import FREE, Choice, Options
from priorsmith.selection.search.trials import Trial, Trials

SAME_SCORE = 0.005
MOST_SINGLE_MOVES = 400
_PATIENCE, _BLIND_PATIENCE = 16, 6  # steps without a better model
_TRIES, _BLIND_TRIES = 3, 40  # fits for each step
_RETURNS, _FAILURES = 3, 16  # walks
_NEAR = 3.0  # a walk that ends so near the best score is set out from in turn
_SLACK = 0.5


def score(trial: Trial, penalty: Penalty) -> float:
    return penalty(trial.dimension) - 2 * trial.log_likelihood


def first_trial(trials: Trials, restart: int, rng: np.random.Generator) -> Trial:
    """The whole model; then the smallest; and after that, random ones."""
    options = trials.options
    for share in (1 if restart == 1 else rng.uniform(0.4, 0.95)) * 0.7 ** np.arange(
        6 * bool(restart)
    ):
        trial = trials.trial(_random_choice(options, share, rng), trials.whole, thorough=True)
        if trial.log_likelihood > -np.inf:
            return trial
    return trials.whole


def _random_choice(options: Options, share: float, rng: np.random.Generator) -> Choice:
    choice = options.whole
    for column in np.unique(options.owner).tolist():
        if rng.random() < share:
            choice = options.changed(choice, FREE, rng.choice(options.of(column)))
    return choice


def walks(trials: Trials, start: Trial, penalty: Penalty, rng: np.random.Generator) -> Trial:
    """Walk, and then again without some parameters of a good model, to find others that serve.

    It ends when walks lead back to the best model, or keep failing to beat it.
    """
    options = trials.options
    base = best = _walk(trials, start, [], np.inf, penalty, rng)
    returns = failures = 0
    while returns < _RETURNS and failures < (_FAILURES if foreseeable(trials) else 1):
        needed = np.intersect1d(np.flatnonzero(base.needed), options.owner)
        if not len(needed):
            break
        dropped, choice = rng.permutation(needed)[: rng.integers(1, 4, endpoint=True)], base.choice
        for column in dropped.tolist():
            choice = options.changed(choice, FREE, rng.choice(options.of(column)))
        lowest = score(best, penalty) - SAME_SCORE
        found = _walk(trials, trials.trial(choice, base), dropped.tolist(), lowest, penalty, rng)
        if score(found, penalty) < lowest:
            best, returns, failures = found, 0, 0
        else:
            returns, failures = returns + (found.choice == best.choice), failures + 1
        base = found if score(found, penalty) < score(best, penalty) + _NEAR else base
    return best


def _walk(
    trials: Trials,
    start: Trial,
    dropped: list[int],
    record: float,
    penalty: Penalty,
    rng: np.random.Generator,
) -> Trial:
    """Always take the best move to a new model, even uphill; but undo no recent one.

    The `dropped` parameters stay so for a while. `record` is the best score of earlier walks.
    """
    here = best = start
    path, barred, stale = {start.choice}, np.zeros(len(start.choice)), 0
    patience, tries = (
        (_PATIENCE, _TRIES) if foreseeable(trials) else (_BLIND_PATIENCE, _BLIND_TRIES)
    )
    longest_bar = int(np.clip(len(np.unique(trials.options.owner)) // 3, 1, 8))

    barred[dropped] = patience // 2

    def value(trial: Trial) -> float:
        return score(trial, penalty)

    def promising(moves: Iterator[Move], step: int) -> Iterator[tuple[Trial, Move]]:
        """Fitted in turn, until the next is not expected to beat those so far."""
        lowest = np.inf
        for move in moves:
            blind = move.expected == -np.inf
            if lowest < (value(here) - SAME_SCORE if blind else move.expected + _SLACK):
                return
            recent = barred[list(move.columns)].max() > step
            if move.choice in path or (
                recent and (blind or move.expected > min(value(best), record))
            ):
                continue
            if (trial := trials.trial(move.choice, here)).choice not in path:
                lowest = min(lowest, value(trial))
                yield trial, move

    with progress("searching", unit="step") as bar:
        for step in count():
            moves, needed = Moves(trials, here, penalty, rng), value(best) - SAME_SCORE
            tried = list(islice(promising(moves.all(), step), tries))
            leads = here is best and value(best) < record
            if leads and not any(value(trial) < needed for trial, _ in tried):
                # A limit such as an infinite rate lies far beyond what a slope can foresee.
                singles = islice(moves.single(), MOST_SINGLE_MOVES)
                fitted = ((trials.trial(move.choice, here), move) for move in singles)
                tried += islice((pair for pair in fitted if value(pair[0]) < needed), 1)
            if not tried:
                break
            here, move = min(tried, key=lambda pair: value(pair[0]))
            path.add(here.choice)
            barred[list(move.columns)] = step + 1 + rng.integers(1, longest_bar + 1)
            best, stale = (here, 0) if value(here) < needed else (best, stale + 1)
            bar.update()
            returned = abs(value(here) - record - SAME_SCORE) < 1e-9
            if returned or stale >= patience or here.refusal:
                break
    return best
