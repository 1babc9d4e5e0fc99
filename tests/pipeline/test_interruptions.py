import os
import random
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from pipeline.project import PRIORSMITH, RUN, edit, numbers, run, simulated, write_project


def start(folder):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([PRIORSMITH, *RUN], cwd=folder, start_new_session=True, **quiet)


def wait_for(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.01)


def without_provenance(found):
    return {
        name: {k: v for k, v in content.items() if k != "provenance"}
        if isinstance(content, dict)
        else content
        for name, content in found.items()
    }


@pytest.mark.long
def test_ten_kills_change_no_number_and_repeat_only_chunks_in_flight(finished, tmp_path):
    """`finished` ran unbroken on one core; this runs on two."""
    folder = write_project(tmp_path)
    edit(folder / "study.yaml", "seconds: 0", "seconds: 0.05")
    moments = random.Random(0)
    for kill in range(10):
        process = start(folder)
        if kill % 2:
            time.sleep(moments.uniform(0.5, 4))
        else:  # in the middle of simulating, where there is most to lose
            calls = len(simulated(folder)) + moments.randint(3, 10)
            wait_for(lambda: len(simulated(folder)) >= calls, process)  # noqa: B023
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        run(folder, *RUN, "--unlock")
    run(folder, *RUN)
    assert without_provenance(numbers(folder)) == without_provenance(numbers(finished))
    assert len(simulated(folder)) - len(simulated(finished)) <= 10 * 2


@pytest.mark.long
def test_second_run_in_a_folder_is_refused_and_harms_nothing(project, finished):
    edit(project / "decay.py", "import shape", HOLD)
    (project / "other.yaml").write_text("studies: {coin: {model: {builtin: bernoulli}, prior: {}}}")
    first = start(project)
    try:
        wait_for((project / "waiting").exists, first)
        assert "cannot be locked" in run(project, *RUN, succeeds=False)
        assert "another run" in run(project, "--configfile", "other.yaml", "-c1", succeeds=False)
    finally:
        (project / "go").touch()
    assert first.wait() == 0
    assert without_provenance(numbers(project)) == without_provenance(numbers(finished))


HOLD = """\
import os, time, shape
open("waiting", "w").close()
while not os.path.exists("go"):
    time.sleep(0.05)"""
