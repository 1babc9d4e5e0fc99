"""What an atom solver is asked for, and what it returns."""

from dataclasses import dataclass

from priorsmith.core.arrays import Array

FLOPS_PER_STEP = 1e10  # a dearer step counts as several, so that `steps` limits the time


@dataclass(frozen=True)
class Goal:
    tolerance: float
    steps: int
    max_atoms: int

    def out_of_atoms(self, count: int, gap: float) -> bool:
        """Whether the gap is far from the tolerance, with no room left for atoms to close it."""
        return count >= 0.95 * self.max_atoms and gap > 10 * self.tolerance


@dataclass(frozen=True, eq=False)
class Solution:
    """Atoms (K, d) on the unit box, their weights, I and the highest f_KL that was found."""

    unit: Array
    weights: Array
    information: float
    bound: float
    standard_error: float
    steps: int

    @property
    def margin(self) -> float:
        """What must be within the tolerance."""
        return self.bound - self.information + 3 * self.standard_error
