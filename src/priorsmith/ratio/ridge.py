"""Ridge regression on those groups of features that lower its cross-validated error."""

from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array

PENALTIES = np.logspace(-6, 1.5, 16)  # for each simulation, on features of unit variance
LEAST_GAIN = 0.004  # nats
MOST_FEATURES = 700


@dataclass(frozen=True, eq=False)
class Ridge:
    chosen: list[int]  # the groups, the most useful first
    gains: list[float]  # what each added, in nats
    slopes: Array  # (f + 1, t) of their features side by side, and then of a constant
    left_out: Array  # (n, t) each row's prediction by a fit to the others


def fit_ridge(groups: list[Array], targets: Array, weights: Array, scored: int) -> Ridge:
    """Predict `targets` (n, t) from `groups` (n, f) of features. The first `scored` choose them.

    Rows count by their `weights` (n,).
    """
    features, count = np.hstack(groups), weights.sum() ** 2 / (weights @ weights)
    roots = np.sqrt(weights * count / weights.sum())[:, None]
    centre, level = (weights @ values / weights.sum() for values in (features, targets))
    features -= centre
    features *= roots
    targets = (targets - level) * roots
    gram, cross, totals = features.T @ features, features.T @ targets, (targets**2).sum(axis=0)
    columns = np.split(np.arange(len(gram)), np.cumsum([g.shape[1] for g in groups])[:-1])

    def solve(chosen: list[int]) -> tuple[float, Array, Array, Array]:
        """The information gained, the columns, their axes, and each target's weights on those."""
        used = np.concatenate([columns[group] for group in chosen])
        sizes, axes = np.linalg.eigh(gram[np.ix_(used, used)])
        inverses = 1 / (sizes.clip(min=0) + count * PENALTIES[:, None])
        spent = (inverses @ sizes + 1).clip(max=count - 1)[:, None]
        squares = totals - (2 * inverses - sizes * inverses**2) @ (axes.T @ cross[used]) ** 2
        errors = squares.clip(min=1e-12 * totals) / (1 - spent / count) ** 2
        gain = np.log(totals / errors.min(axis=0))[:scored].sum() / 2
        return float(gain), used, axes, inverses[errors.argmin(axis=0)].T

    # A group's gain seldom grows as others join, so only the most promising is scored again.
    hopes = {group: solve([group])[0] for group in range(len(groups))}
    chosen = [max(hopes, key=hopes.__getitem__)]
    gains = [hopes.pop(chosen[0])]
    fresh: set[int] = set()
    hopes = {group: hope + 2 * LEAST_GAIN for group, hope in hopes.items()}
    while hopes and hopes[best := max(hopes, key=hopes.__getitem__)] > LEAST_GAIN:
        if best in fresh:
            gains.append(hopes.pop(best))
            chosen, fresh = [*chosen, best], set()
        elif sum(len(columns[group]) for group in [*chosen, best]) > MOST_FEATURES:
            del hopes[best]
        else:
            hopes[best] = solve([*chosen, best])[0] - sum(gains)
            fresh.add(best)
    _, used, axes, inverses = solve(chosen)
    slopes = axes @ (inverses * (axes.T @ cross[used]))
    leverage = ((features[:, used] @ axes) ** 2 @ inverses + roots**2 / count).clip(max=0.99)
    left_out = targets - (targets - features[:, used] @ slopes) / (1 - leverage)
    return Ridge(
        chosen, gains, np.vstack([slopes, level - centre[used] @ slopes]), left_out / roots + level
    )
