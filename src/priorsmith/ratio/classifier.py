"""The likelihood ratios of a few classes, from classifiers that never see the rows they score."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.ratio.descent import Training
from priorsmith.ratio.folds import Fold, splits
from priorsmith.ratio.layers import Perceptron, as_array, repeatable, single

_MOST_STOPPING_ROWS = 20_000


def cross_classify(
    features: Array, labels: Array, seed: int, guess: Array | None = None
) -> Iterator[Fold]:
    """One classifier for each fold of `features` (n, f), whose `labels` (n,) count from 0.

    A row labelled -1 is only scored. `guess` (n, K) are log-ratios for the classifier to correct.
    """
    rng = generator(seed, "folds")
    for fold, (unseen, rest) in enumerate(splits(labels, rng)):
        stopping = rng.permutation(rest[fold::8])[:_MOST_STOPPING_ROWS]
        trained = np.setdiff1d(rest, stopping)
        with repeatable(child_seed(seed, "classifier", fold)):
            log_ratios = _classify(features, labels, guess, trained, stopping, rng)
        rows = np.arange(len(labels))
        yield Fold(log_ratios, np.isin(rows, unseen), np.isin(rows, trained))


class _Classifier(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.network = Perceptron(features, classes, width=32, depth=2)
        self.trust = nn.Parameter(torch.tensor(1.0))

    def forward(self, features: Tensor, guess: Tensor) -> Tensor:
        return self.trust * guess + self.network(features)


def _classify(
    features: Array,
    labels: Array,
    guess: Array | None,
    trained: Array,
    stopping: Array,
    rng: np.random.Generator,
) -> Array:
    classes = int(labels.max()) + 1
    inputs, targets = single(features), torch.as_tensor(labels)
    start = torch.zeros(len(labels), classes) if guess is None else single(guess)
    log_shares = single(np.log(np.bincount(labels[labels >= 0])))
    classifier = _Classifier(features.shape[1], classes)

    def loss(rows: Tensor) -> Tensor:
        logits = classifier(inputs[rows], start[rows]) + log_shares
        return nn.functional.cross_entropy(logits, targets[rows])

    rows, held_out = torch.as_tensor(trained), torch.as_tensor(stopping)
    Training(
        classifier,
        lambda batch: loss(rows[batch]),
        lambda: loss(held_out),
        len(rows),
        rng,
        learning_rate=0.02,
        resolution=5e-4,
    ).run()
    with torch.no_grad():
        return as_array(classifier(inputs, start))
