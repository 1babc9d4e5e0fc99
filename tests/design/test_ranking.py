import pytest

from priorsmith.design.calls import rank_designs
from priorsmith.models.builtin import gaussian


def test_formulas_and_simulators_rank_together_and_equals_share_a_rank():
    design = rank_designs(
        {
            "coarse": gaussian.build(0.5),
            "fine": gaussian.build(0.1),
            "middling": gaussian.build(0.2).as_simulator(),
            "fine again": gaussian.build(0.1),
        },
        simulations=2000,
    )
    table = design.to_columns()
    assert table["design"] == ["fine", "fine again", "middling", "coarse"]
    assert table["rank"] == [1, 1, 3, 4]
    assert table["behind_best"][3] == pytest.approx(1.218831188 - 0.336830820, abs=1e-5)
    assert table["mutual_information"][2] == pytest.approx(
        0.775, abs=3 * table["standard_error"][2]
    )
    assert "cannot be told apart" in design.verdict()
    assert "'middling'" in design.warnings[0]
