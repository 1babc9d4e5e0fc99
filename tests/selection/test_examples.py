"""The worked examples' own code and study files, without their data."""

import numpy as np
import pytest

from priorsmith.core.errors import InputError
from priorsmith.pipeline.check import check_studies
from priorsmith.pipeline.plan import ROOT, Plan, read_settings
from priorsmith.study.plugins import load_reference

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize(
    ("file", "place"),
    [
        ("edges_sky/study.yaml", "loco.lab.asu.edu"),
        ("nist/lanczos3.yaml", "nist.gov"),
        ("nist/mgh17.yaml", "nist.gov"),
        ("atto550/study.yaml", "Lifefit"),
    ],
)
def test_missing_data_are_traced_to_their_publisher(file, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code in (EXAMPLES / file).parent.glob("*.py"):
        (tmp_path / code.name).write_bytes(code.read_bytes())
    plan = Plan(read_settings([EXAMPLES / file]))
    with pytest.raises(InputError, match=f"published at.*{place}"):
        check_studies(plan, plan.studies)


@pytest.mark.parametrize("shift", [-3.25, 0.0, 4.6])
def test_the_lifetimes_model_equals_a_direct_convolution(shift):
    predict = load_reference(f"{EXAMPLES}/atto550/lifetimes.py:predict")
    channels = np.arange(600)
    response = np.exp(-0.5 * ((channels - 50) / 4) ** 2)
    moved = np.interp(channels - shift, channels, response / response.sum())
    decay = 100 * np.exp(-channels * 0.1 / 1.0) + 300 * np.exp(-channels * 0.1 / 3.0)
    found = predict(np.array([[shift, 2, 100, 1.0, 300, 3.0]]), response, 0.1)[0]
    np.testing.assert_allclose(found, np.convolve(moved, decay)[:600] + 2, atol=1e-4)
