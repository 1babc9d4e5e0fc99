import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from priorsmith.pipeline.forkserver import ForkServer


@pytest.fixture(scope="module")
def server():
    return ForkServer()


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("", 0),
        ("raise SystemExit(3)", 3),
        ("1 / 0", 1),
        ("import os; os.kill(os.getpid(), 9)", -signal.SIGKILL),
    ],
)
def test_a_script_ends_with_its_own_status(server, tmp_path, code, status):
    (tmp_path / "job.py").write_text(code)
    assert server.run(tmp_path / "job.py") == status


def test_jobs_run_side_by_side_share_no_state_and_lose_no_open_file(server, tmp_path):
    (tmp_path / "job.py").write_text("""
import os, sys, time
import numpy.random
log = open(sys.argv[1], "w")
log.write(f"{hasattr(numpy, 'marked')} {numpy.random.rand()}")
numpy.marked = True
while not os.path.exists(sys.argv[2]):
    time.sleep(0.01)
""")
    files = [str(tmp_path / name) for name in "ab"]
    with ThreadPoolExecutor() as pool:
        orders = [files, files[::-1]]
        assert list(pool.map(lambda two: server.run(tmp_path / "job.py", *two), orders)) == [0, 0]
    first, second = ((tmp_path / name).read_text().split() for name in "ab")
    assert first[0] == second[0] == "False"
    assert first[1] != second[1]
