import pytest

from priorsmith.design import goals


@pytest.fixture(autouse=True)
def few_data_sets(monkeypatch):
    """The errors are then wider, and must still be honest."""
    monkeypatch.setattr(goals, "_PRECISION", dict.fromkeys(goals._PRECISION, (0.03, 256)))
