"""A ⇌ B ⇌ C ⇌ D ⇌ E, with loss from C and from E. All starts as A, and only E is seen."""

import numpy as np
from numpy.typing import NDArray


def last_species(theta: NDArray, times: list[float]) -> NDArray:
    """A chain's rate matrix is similar to a symmetric one, whose eigenvectors are quick to find."""
    forward, back, losses = theta[:, 0:8:2], theta[:, 1:8:2], theta[:, 8:]
    matrix, links = np.zeros((len(theta), 5, 5)), np.arange(4)
    matrix[:, links, links] -= forward
    matrix[:, links + 1, links + 1] -= back
    matrix[:, [2, 4], [2, 4]] -= losses
    matrix[:, links + 1, links] = np.sqrt(forward * back)
    rates, modes = np.linalg.eigh(matrix)
    amplitudes = modes[:, 0] * modes[:, 4] * np.sqrt((forward / back).prod(axis=1, keepdims=True))
    return np.einsum("nk,nkt->nt", amplitudes, np.exp(rates[:, :, None] * np.asarray(times)))
