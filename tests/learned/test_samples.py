"""Tables drawn from channels whose capacity is known."""

import math

import numpy as np
import pytest

from priorsmith.core.errors import InputError
from priorsmith.learned.groups import grouped
from priorsmith.learned.samples import measured_prior
from priorsmith.priors.capacity import channel_capacity


def test_unequal_groups_of_a_z_channel():
    rng = np.random.default_rng(0)
    inputs = rng.choice(["noisy", "clean"], 10_000, p=[0.8, 0.2])
    found = measured_prior(inputs, (inputs == "noisy") * rng.integers(2, size=10_000))
    low, high = found.interval
    assert low < math.log(1.25) < high < low + 0.06 and found.converged
    assert found.mutual_information == pytest.approx(math.log(1.25), abs=0.025)
    weights = dict(zip(found.atoms.points[:, 0], found.atoms.weights, strict=True))
    assert weights["noisy"] == pytest.approx(0.4, abs=0.03)


def test_several_outputs_with_the_signal_in_a_thin_direction():
    rng = np.random.default_rng(0)
    doses = rng.choice([0, 0.25, 0.5, 0.75, 1], 10_000)
    shared = 1e3 * rng.standard_normal(10_000)
    signal = doses + 0.2 * rng.standard_normal(10_000)
    found = measured_prior(doses, np.column_stack([shared + signal, shared, np.ones(10_000)]))
    assert found.mutual_information == pytest.approx(0.775020813, abs=0.025)
    assert found.atoms.weights[[1, 3]].sum() < 0.15


def test_responses_that_ignore_the_input_even_where_gaps_do_not():
    rng = np.random.default_rng(0)
    inputs, responses = rng.integers(6, size=3000), rng.standard_normal((3000, 2))
    responses[(inputs == 0) & (rng.random(3000) < 0.7), 1] = np.nan
    found = measured_prior(inputs, responses)
    assert found.interval[0] == 0
    assert found.mutual_information < 0.01
    used = int(np.isfinite(responses[:, 1]).sum())
    assert found.summary()["rows_used"] == used
    assert f"{used} of 3000 rows" in found.warnings[0]


def test_the_smallest_table_claims_no_more_than_it_can():
    found = measured_prior([0] * 10 + [1] * 10, np.arange(20.0) + 50 * (np.arange(20) > 9))
    assert 0.3 < found.mutual_information <= found.upper_bound <= math.log(2)


def test_rare_inputs_are_named_and_numbers_rise():
    groups = grouped(["10"] * 12 + ["2"] * 12 + ["7"] * 3 + [""], np.arange(28.0))
    assert groups.inputs.tolist() == ["2", "10"]
    assert groups.labels.tolist() == [1] * 12 + [0] * 12
    assert groups.warnings[-1].endswith("left out: 7")


def test_refusals_name_their_cause():
    with pytest.raises(InputError, match="round it"):
        grouped(np.linspace(0, 1, 100), np.zeros(100))
    with pytest.raises(InputError, match=r"\(3,\) and \(2,\)"):
        grouped([1, 2, 3], [1, 2])


@pytest.mark.long
def test_counted_tables_have_narrow_intervals_that_cover():
    covered = 0
    for seed in range(20):
        rng = np.random.default_rng([5, seed])
        channel, inputs = rng.dirichlet(np.full(10, 0.4), 6), rng.integers(6, size=10_000)
        responses = (channel[inputs].cumsum(axis=1) < rng.random((10_000, 1))).sum(axis=1)
        found = measured_prior(inputs, responses, seed=seed)
        low, high = found.interval
        assert found.details["ratios"] == "counts"
        assert high - low < 0.06
        covered += low <= channel_capacity(channel).mutual_information <= high
    assert covered >= 17
