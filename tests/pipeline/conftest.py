import fcntl
import os
import shutil

import pytest
from pipeline.project import run, write_project


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """One unbroken run on one core, shared by all test processes. Not to be changed."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    folder = shared / "mes études"
    with (shared / "finished.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "printed.txt").exists():
            printed = run(write_project(folder), "--configfile", "study.yaml", "--cores", "1")
            (folder / "printed.txt").write_text(printed)
    return folder


@pytest.fixture
def project(finished, tmp_path):
    """A copy of that run, to change."""
    return shutil.copytree(finished, tmp_path / "a copy")
