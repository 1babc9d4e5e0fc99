"""Independent random streams, named by their purpose, from one seed."""

import hashlib

import numpy as np


def child_seed(seed: int, *labels: str | int) -> int:
    """A 63-bit seed that depends on `seed` and `labels` alone, not on what ran before."""
    digest = hashlib.sha256("\0".join(map(str, (seed, *labels))).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1


def generator(seed: int, *labels: str | int) -> np.random.Generator:
    return np.random.default_rng(child_seed(seed, *labels))
