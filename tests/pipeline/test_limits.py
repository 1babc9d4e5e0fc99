import resource

import numpy as np
import pytest
from pipeline.project import run

GAUSSIAN = "model: {builtin: gaussian}, observation: [0.5]"
WIDE = "model: {builtin: linear_gaussian, args: {outputs: %s}}"


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))


@pytest.mark.parametrize(
    "study",
    [
        GAUSSIAN + ", infer: {simulations: 1e12}",
        "model: {builtin: exponentials}, prior: {grid: {spacing: 1e-7}}",
        "model: {builtin: exponentials, args: {dimension: 1e9}}, prior: {}",
        WIDE % "1e10" + ", prior: {}",
        WIDE % "1000000" + ", prior: {}",
        WIDE % "1000000" + ", select: {}",
        "model: {channel: huge.npy}, prior: {}",
        "model: {channel: huge.csv}, prior: {}",
    ],
)
def test_input_past_a_limit_is_refused_within_two_gigabytes(tmp_path, study):
    np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", float, (100_000, 10_000))  # sparse
    with (tmp_path / "huge.csv").open("w") as file:
        file.truncate(10**10)
    (tmp_path / "study.yaml").write_text(f"studies: {{big: {{{study}}}}}")
    printed = run(tmp_path, "check", "study.yaml", succeeds=False, preexec_fn=cap_memory)
    assert "study 'big'" in printed
    assert "limit" in printed or "less than or equal" in printed
    assert "Traceback" not in printed
