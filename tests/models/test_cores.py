"""A model that takes one point at a time runs on several cores, with the same numbers."""

import os
import subprocess
import time

import numpy as np
import pytest

import priorsmith as ps
from priorsmith.core.watch import Watch
from priorsmith.models.cores import core_count

THETA = np.linspace(0, 1, 40)[:, None]


def model_of(function):
    def slow(theta, scale):
        time.sleep(0.004)
        return scale * np.array(function(theta[0]), dtype=float)

    return ps.Model(slow, {"a": (0, 1)}, ps.Gaussian(1), args={"scale": 1}, vectorized=False)


def test_rows_keep_their_order_and_new_arguments_reach_the_workers():
    model = model_of(lambda a: [a, os.getpid(), core_count()])
    with ps.cores(3):
        first, second = model.predict(THETA), model.with_args(scale=2).predict(THETA)
    assert np.array_equal(first[:, :1], THETA)
    assert np.array_equal(second[:, :1], 2 * THETA)
    away = first[:, 1] != os.getpid()
    assert len(set(first[away, 1])) == 3
    assert set(first[away, 2]) == {1}


def test_a_function_that_must_not_be_forked_stays_here():
    with ps.cores(2, lambda: False):
        assert set(model_of(lambda _: [os.getpid()]).predict(THETA)[:, 0]) == {os.getpid()}


def test_the_first_fault_in_order_is_raised_and_the_workers_go_on():
    model = model_of(lambda a: [1 / float(a < 0.5)])
    with ps.cores(2):
        with pytest.raises(ps.InputError, match=rf"ZeroDivisionError.* at a={THETA[20, 0]}"):
            model.predict(THETA)
        assert model.predict(THETA[:20]).sum() == 20


def test_a_crash_in_a_worker_names_its_point():
    model = model_of(lambda a: os._exit(3) if a == 1 else [a])
    with ps.cores(2), pytest.raises(ps.InputError, match=r"exit code 3 at a=1\.0"):
        model.predict(THETA)


@pytest.mark.parametrize(("mode", "shared"), [("w", True), ("a", False)])
def test_a_file_that_each_call_rewrites_for_a_program_is_noticed(tmp_path, mode, shared):
    def through_a_file(theta):
        with (tmp_path / "input").open(mode) as file:
            file.write(f"{theta[0]}\n")
        return [float(subprocess.check_output(["tail", "-1", tmp_path / "input"]))]

    with Watch() as watch:
        ps.Model(through_a_file, {"a": (0, 1)}, ps.Gaussian(1), vectorized=False).predict(THETA[:3])
    assert watch.calls_share_a_file == shared
