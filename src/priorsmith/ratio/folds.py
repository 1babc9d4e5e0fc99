"""Cross-validation of the likelihood ratios of a few classes, and the simplest way to get them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator

FOLDS = 5
_ROWS_PER_CELL = 25  # on average over the pairs of a class and a response that occur


@dataclass(frozen=True, eq=False)
class Fold:
    """`log_ratios` (n, K) are log p(x | class) for every row, up to a term in x alone."""

    log_ratios: Array
    unseen: Array  # (n,) the rows that had no part in these ratios
    trained: Array  # (n,)


def splits(labels: Array, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Each fold's rows and the rest, with every class shared evenly. Rows labelled -1 stay out."""
    order = rng.permutation(np.flatnonzero(labels >= 0))
    order = order[np.argsort(labels[order], kind="stable")]
    for fold in range(FOLDS):
        yield order[fold::FOLDS], order[np.arange(len(order)) % FOLDS != fold]


def cross_count(responses: Array, labels: Array, seed: int) -> list[Fold] | None:
    """Ratios of counts, if the `responses` (n, m) repeat often enough. They cannot underfit."""
    outcomes = np.unique(responses, axis=0, return_inverse=True)[1].ravel()
    sizes = np.bincount(labels)
    cells = outcomes * len(sizes) + labels
    if len(np.unique(cells)) * _ROWS_PER_CELL > len(labels):
        return None
    folds = []
    for _, rest in splits(labels, generator(seed, "folds")):
        counts = np.bincount(cells[rest], minlength=(outcomes.max() + 1) * len(sizes))
        # Good and Turing: the empty cells together expect as many rows as the lone ones hold.
        pseudo_count = min(((counts == 1).sum() + 0.5) / ((counts == 0).sum() + 1), 0.5)
        rates = counts.reshape(-1, len(sizes)) / sizes + pseudo_count / sizes.mean()
        trained = np.isin(np.arange(len(labels)), rest)
        folds.append(Fold(np.log(rates)[outcomes], ~trained, trained))
    return folds
