import csv
import errno
import json
import multiprocessing
import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from priorsmith.core.errors import InputError
from priorsmith.core.points import WeightedPoints
from priorsmith.core.watch import Watch
from priorsmith.models.simulator import Simulator
from priorsmith.storage.records import load, load_fields, save
from priorsmith.storage.reports import write_json, write_table
from priorsmith.storage.shelf import Shelf
from priorsmith.storage.simulations import read_simulations
from priorsmith.storage.store import StoredSimulator

FIXTURES = Path(__file__).parent / "fixtures"
THETA = np.linspace(0, 1, 83)[:, None]


@dataclass(frozen=True)
class Nested:
    rounds: dict[str, list[WeightedPoints]]
    best: WeightedPoints | None
    gap: float


class Counting:
    def __init__(self, fail_after=np.inf):
        self._points, self.fail_after = multiprocessing.Value("i"), fail_after

    @property
    def points(self):
        return self._points.value

    def __call__(self, theta, rng):
        if self.points >= self.fail_after:
            raise RuntimeError("crash")
        self._points.value += len(theta)
        return theta + rng.normal(size=(len(theta), 2))


def stored(function, folder, workers=1, **settings):
    simulator = Simulator(function, {"a": (0, 1)}, **settings)
    return StoredSimulator(simulator, Shelf(folder, "key", Watch()), workers)


def test_nested_record_comes_back(tmp_path):
    points = WeightedPoints(("λ",), THETA, np.full(83, 1 / 83))
    save(tmp_path / "r.npz", Nested({"one": [points]}, None, np.float64("inf")))
    record = load(tmp_path / "r.npz", Nested)
    assert (record.best, record.gap, record.rounds["one"][0].names) == (None, np.inf, ("λ",))
    assert np.array_equal(record.rounds["one"][0].points, THETA)


def test_files_of_format_1_open():
    theta, data = read_simulations([FIXTURES / "simulations_1.npy"])
    assert (theta.tolist(), data[0].tolist()) == ([[0.25], [0.5]], [1, 2, 3])
    assert np.isnan(data[1]).all()
    assert load(FIXTURES / "record_1.npz", WeightedPoints).mean() == pytest.approx([0.75])
    assert load_fields(FIXTURES / "record_1.npz")["names"] == ("λ",)


def test_store_of_format_1_is_found_and_not_simulated_again(tmp_path):
    shutil.copytree(FIXTURES / "store_1", tmp_path / "old")
    simulator = stored(Counting(fail_after=0), tmp_path)
    simulator.shelf.present(kept=["old"])
    assert simulator.run(np.array([[0.25], [0.5]]), 7).tolist() == [[0.5], [1]]


@pytest.mark.parametrize("workers", [1, 2])
def test_store_changes_no_number_and_repeats_no_simulation(tmp_path, workers):
    plain = Simulator(Counting(), {"a": (0, 1)}).run(THETA, 3)
    assert np.array_equal(stored(Counting(), tmp_path, workers).run(THETA, 3), plain)
    again = Counting()
    assert np.array_equal(stored(again, tmp_path).run(THETA, 3), plain)
    assert again.points == 0
    stored(again, tmp_path).run(THETA, 4)
    assert again.points == len(THETA)
    assert len(stored(again, tmp_path).others()[0]) == 2 * len(THETA)


def test_crash_loses_no_finished_chunk(tmp_path):
    crashing, resumed = Counting(fail_after=30), Counting()
    with pytest.raises(InputError, match="crash"):
        stored(crashing, tmp_path).run(THETA, 3)
    stored(resumed, tmp_path).run(THETA, 3)
    assert (crashing.points, resumed.points) == (30, len(THETA) - 30)


def test_worker_that_dies_is_reported(tmp_path):
    with pytest.raises(InputError, match="ended its process"):
        stored(lambda theta, rng: os._exit(1), tmp_path, workers=2).run(THETA, 3)


def test_full_disk_loses_no_finished_chunk_and_leaves_no_part(tmp_path, monkeypatch):
    def fill_up(descriptor):
        if len(list(tmp_path.glob("*/*.npy"))) == 5:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fill_up)
        stored(Counting(), tmp_path).run(THETA, 3)
    assert len(list(tmp_path.glob("*/*.npy"))) == 5
    assert not list(tmp_path.glob("*/.*"))
    resumed = Counting()
    stored(resumed, tmp_path).run(THETA, 3)
    assert resumed.points == len(THETA) - 15


def test_reports_keep_text_as_text_and_gaps_as_gaps(tmp_path):
    write_table(tmp_path / "t.csv", {"=a": ["@b", "-1", "c,d"], "x": np.array([-1.5, np.nan, 0.1])})
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows == [["'=a", "x"], ["'@b", "-1.5"], ["-1", ""], ["c,d", "0.1"]]
    write_json(tmp_path / "s.json", {"gap": np.array([np.inf, 1.0])})
    assert json.loads((tmp_path / "s.json").read_text()) == {"gap": [None, 1], "format": 1}


@pytest.mark.parametrize("vectorized", [True, False])
def test_images_come_flat_and_their_shape_outlives_the_process(tmp_path, vectorized):
    image = np.arange(6.0).reshape(2, 3)
    for simulate in (lambda theta, rng: theta[..., None] * image, Counting(fail_after=0)):
        simulator = stored(simulate, tmp_path, vectorized=vectorized)
        assert np.array_equal(simulator.run(THETA, 0), THETA * image.ravel())
        assert simulator.shape == (2, 3)
        assert simulator.others()[1].shape == (len(THETA), 6)


def test_a_new_name_is_synced_with_its_new_folders(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor)))
    write_json(tmp_path / "new" / "s.json", {})
    folders = {status.st_ino for status in synced if stat.S_ISDIR(status.st_mode)}
    assert folders == {tmp_path.stat().st_ino, (tmp_path / "new").stat().st_ino}


@pytest.mark.parametrize("workers", [1, 2])
def test_chunks_in_which_every_call_raised_are_failed_rows(tmp_path, workers):
    def simulate(theta, rng):
        assert theta[0, 0] > 0.5
        return theta + rng.normal(size=(1, 2))

    simulator = stored(simulate, tmp_path, workers, errors_as_failures=True)
    assert np.array_equal(np.isnan(simulator.run(THETA, 0)), np.tile(THETA <= 0.5, 2))
    theta, data = simulator.others()
    assert np.array_equal(np.isnan(data), np.tile(theta <= 0.5, 2))
    assert np.isnan(simulator.try_first_chunk(THETA, 0)[:42]).all()
