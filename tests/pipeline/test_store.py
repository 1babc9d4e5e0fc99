"""Each kind of file that a simulator can depend on is edited: what is simulated again, what not."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from pipeline.project import edit

from priorsmith.core.errors import InputError
from priorsmith.pipeline.simulators import keep, open_simulator
from priorsmith.settings.model import ModelSettings

THETA = np.linspace(0, 1, 9)[:, None]
SIMULATOR = '''\
"""A gain, from somewhere."""
import glob, importlib, os, runpy, subprocess, sys, tempfile
from pathlib import Path
import numpy as np
{top}
def simulate(theta, rng, **args):
    """It tells of "notes.txt" too."""
    with open("calls.log", "a") as log:
        log.write("." * len(theta))
    {body}
    return float(gain) + 0 * theta + rng.normal(size=theta.shape) / 1e6  # the data
'''
ASK = "gain = subprocess.check_output({})"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(sys, "path", sys.path[:])


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(0o755)


def write_simulator(body="gain = 2", top="", **files):
    write({"sim.py": SIMULATOR.format(top=top, body=body), "notes.txt": "unread", **files})


def opened(store="simulations", workers=1, **model):
    given = {"simulate": "sim.py:simulate", "parameters": {"a": [0, 1]}, "chunk_size": 3}
    return open_simulator(ModelSettings.read(given | model), store, workers)


def run(theta=THETA, **model):
    """How many simulations were made, and the gains in the data."""
    log = Path("calls.log")
    before = len(log.read_text()) if log.exists() else 0
    gains = set(opened(**model).run(theta, 0).round(3).ravel())
    return (len(log.read_text()) if log.exists() else 0) - before, gains


# name: the simulator's body and top, its files (the first is edited, from 2 to 3), its settings
KINDS = {
    "its own source": ("gain = 2", "", {"sim.py": None}, {}),
    "a text file": ("gain = np.loadtxt('gain.txt')", "", {"gain.txt": "2"}, {}),
    "a computed name": ("gain = open('up.csv'.upper()).read()", "", {"UP.CSV": "2"}, {}),
    "read on import": ("", "gain = Path(__file__).with_name('g').read_text()", {"g": "2"}, {}),
    "outside the project": ("gain = open('../g').read()", "", {"../g": "2"}, {}),
    "an argument": ("gain = open(args['f']).read()", "", {"g.x": "2"}, {"args": {"f": "g.x"}}),
    "a table": ("gain = args['g'][0]", "", {"g.csv": "2\n5\n"}, {"args": {"g": {"file": "g.csv"}}}),
    "a module beside it": ("", "from near import gain", {"near.py": "gain = 2"}, {}),
    "a module on a changed path": (
        "",
        "sys.path.insert(0, '../lib'); from far import gain",
        {"../lib/far.py": "gain = 2"},
        {},
    ),
    "a module imported late": (
        "gain = importlib.import_module('tools.' + 'late').gain",
        "",
        {"tools/late.py": "gain = 2"},
        {},
    ),
    "code that is executed": ("gain = runpy.run_path('c.py')['g']", "", {"c.py": "g = 2"}, {}),
    "a program": (ASK.format("['./run']"), "", {"run": "#!/bin/sh\necho 2"}, {}),
    "a shell's script": (ASK.format("'sh s.sh', shell=True"), "", {"s.sh": "echo 2"}, {}),
    "what a script reads": (
        ASK.format("['sh', 's.sh'], cwd='sub'"),
        "",
        {"sub/g.dat": "2", "sub/s.sh": "cat g.dat"},
        {},
    ),
    "what a script reads after cd": (
        ASK.format("'cd sub && sh s.sh', shell=True"),
        "",
        {"sub/g.dat": "2", "sub/s.sh": "cat g.dat"},
        {},
    ),
    "what a Python script imports": (
        ASK.format("[sys.executable, '-SB', 'script.py']"),
        "",
        {"inner.py": "g = 2", "script.py": "import inner; print(inner.g)"},
        {},
    ),
    "read by compiled code": (
        "gain = os.read(ctypes.CDLL(None).open(b'' + 'g.bin'.encode(), 0), 9)",
        "import ctypes",
        {"g.bin": "2"},
        {},
    ),
    "read in a thread": (
        "gain = ThreadPoolExecutor().submit(np.loadtxt, 'g' + 'x').result()",
        "from concurrent.futures import ThreadPoolExecutor",
        {"gx": "2"},
        {},
    ),
    "listed under depends": (
        ASK.format("'cat d/*', shell=True"),
        "",
        {"d/g": "2"},
        {"depends": ["d"]},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_simulations_are_made_again_exactly_when_an_input_is_edited(kind):
    body, top, files, model = KINDS[kind]
    write_simulator(body, top, **{name: text for name, text in files.items() if text})
    edited = Path(next(iter(files)))
    original = edited.read_text()
    assert run(**model) == (9, {2})

    write({"notes.txt": "edited", "unused.py": "x = 1", edited: original})
    edit(Path("sim.py"), "A gain", "Some gain")
    edit(Path("sim.py"), "# the data", "\n    # more words\n")
    assert run(**model) == (0, {2})

    edit(edited, "2", "3")
    assert run(**model) == (9, {3})
    edit(edited, "3", "2")
    assert run(**model) == (0, {2})


@pytest.mark.parametrize(
    "body",
    [
        "gain = open('new.txt').read() if os.path.exists('new.txt') else 2",
        "gain = 2 + len(glob.glob('n*w.txt'))",
        "gain = 2 + len(list(Path().glob('n*w.txt')))",
        "gain = 2 + ('new.txt' in os.listdir())",
    ],
)
def test_a_file_that_was_looked_for_counts_once_it_appears(body):
    write_simulator(body, **{"calls.log": ""})
    assert [run(), run()] == [(9, {2}), (0, {2})]
    write({"new.txt": "3"})
    assert run() == (9, {3})


def test_what_a_compiled_program_names_counts():
    write_simulator("gain = 2; os.system('./solver')", **{"solver.in": "1", "solver.c": "1"})
    Path("solver").write_bytes(
        Path(shutil.which("true")).read_bytes() + b"\0oldsolver.insolver.c\0"
    )
    Path("solver").chmod(0o755)
    assert run()[0] == 9
    for name, repeated in (("solver.c", 0), ("solver.in", 9)):
        write({name: "2"})
        assert run()[0] == repeated


def test_what_a_compiled_library_reads_counts():

    write_simulator("with h5py.File('table.h5') as file: gain = file['g'][()]", "import h5py")
    for gain in (2, 3):
        with h5py.File("table.h5", "w") as file:
            file["g"] = gain
        assert [run(), run()] == [(9, {gain}), (0, {gain})]


def test_scratch_folders_leave_no_mark_and_an_open_log_loses_no_line():
    body = "d = f'run{os.urandom(4).hex()}'; os.path.exists(d) or os.makedirs(d + '/in'); gain = 2"
    body += "; os.system(f'echo 1 > {d}/o'); open(d + '/o').read()"
    body += "; shutil.rmtree(d); LOG.write('x')"
    write_simulator(body, "import shutil; LOG = open('open.log', 'a'); LOG.write('head')")
    assert run() == (9, {2})
    assert Path("open.log").read_text() == "headxxx"
    assert len(opened().shelf.folders()) == 1


@pytest.mark.parametrize(("name", "warned"), [("'out'", 1), ("f'out{os.getpid()}'", 0)])
def test_a_scratch_file_that_parallel_calls_would_share_is_said(name, warned):
    write_simulator(f"os.system('echo 2 > ' + {name}); gain = open({name}).read()")
    assert run() == (9, {2})
    assert sum("reads it back" in warning for warning in opened().warnings) == warned


def test_a_link_that_points_elsewhere_is_an_edit():
    write_simulator("gain = open('g').read()", two="2", three="3")
    for target, gain in (("two", 2), ("three", 3)):
        Path("g").unlink(missing_ok=True)
        Path("g").symlink_to(target)
        assert run() == (9, {gain})


def test_a_file_read_only_at_some_points_spares_the_chunks_before_it():
    write_simulator("gain = open('high').read() if theta[0, 0] > 0.7 else 2", high="4")
    assert run() == (9, {2, 4})
    write({"high": "5"})
    assert run() == (3, {2, 5})


@pytest.mark.parametrize(
    ("body", "repeats"),
    [
        ("open(args['trace'], 'a').write('x')", 0),
        ("theta[0, 0] > 0.7 and open(args['trace'], 'a').write('x')", 0),
        ("os.system('echo x >> ' + args['trace'])", 3),  # a second call shows who writes it
        ("os.system('echo $$ > out.txt'); open('out.txt').read()", 0),
        ("d = tempfile.mkdtemp(dir='.'); os.system(f'echo 1 > {d}/o'); open(d + '/o').read()", 0),
        ("os.path.exists('cache') or open('cache', 'w').write('1'); open('cache').read()", 0),
    ],
)
def test_an_output_is_no_input(body, repeats):
    write_simulator(f"gain = 2; {body}", **{"trace.csv": "x\n"})
    model = {"args": {"trace": "trace.csv"}}
    assert run(**model) == (9 + repeats, {2})
    assert run(**model) == (0, {2})
    assert run(THETA[::-1], **model) == (9, {2})
    assert run(**model) == (0, {2})


def test_a_program_that_writes_seldom_is_declared():
    write_simulator("gain = 2; theta[0, 0] > 0.7 and os.system('echo x >> ' + args['f'])", log="x")
    with pytest.raises(InputError, match=r"log changed while simulate ran.*`model.writes`"):
        run(args={"f": "log"})
    model = {"args": {"f": "log"}, "writes": ["log"]}
    assert [run(**model), run(**model)] == [(9, {2}), (0, {2})]


def test_spelling_priors_and_limits_do_not_count():
    write_simulator(
        "gain = open(args['f']).read()", g="2", **{"rule.py": "ok = lambda t: t[:, 0] < 9"}
    )
    assert run(args={"f": "g"}) == (9, {2})
    for model in (
        {"simulate": "./sim.py:simulate", "args": {"f": "../project/g"}},
        {"simulate": f"{Path.cwd()}/sim.py:simulate", "args": {"f": f"{Path.cwd()}/g"}},
        {"parameters": {"a": [-1, 5]}, "constraint": "rule.py:ok", "periodic": ["a"]},
        {"timeout": 100, "errors_as_failures": True},
    ):
        assert run(**{"args": {"f": "g"}} | model) == (0, {2})
    write({"other/g": "3"})
    assert run(args={"f": "other/g"}) == (9, {3})


def test_folders_share_a_store_where_their_files_agree(tmp_path):
    write_simulator("gain = Path(__file__).with_name('g').read_text()", g="2")
    store = str(tmp_path / "store")
    assert run(store=store) == (9, {2})
    os.chdir(shutil.copytree(".", tmp_path / "deeper" / "copy"))
    assert run(store=store) == (0, {2})
    write({"g": "3"})
    assert run(store=store) == (9, {3})
    os.chdir(tmp_path / "project")
    assert run(store=store) == (0, {2})


@pytest.mark.parametrize("name", ["Path(__file__).parents[1] / 'g'", "'../g'"])
def test_a_copy_of_the_whole_tree_follows_its_own_files(tmp_path, tmp_path_factory, name):
    write_simulator(f"gain = open({name}).read()", **{"../g": "2"})
    assert run() == (9, {2})
    os.chdir(shutil.copytree(tmp_path, tmp_path_factory.mktemp("copy") / "tree") / "project")
    assert run() == (0, {2})
    write({"../g": "3"})
    assert run() == (9, {3})


def test_a_copy_follows_an_absolute_path_into_the_original(tmp_path):
    write_simulator(f"gain = open('{Path.cwd()}/g').read()", g="2")
    assert run() == (9, {2})
    os.chdir(shutil.copytree(".", tmp_path / "copy"))
    write({"../project/g": "3"})
    assert run() == (9, {3})


def test_two_simulators_of_one_job_each_have_their_own_inputs():
    top = "sys.path.append('lib'); import shared"
    write_simulator("gain = shared.gain", top, **{"lib/shared.py": "gain = 2"})
    write({"two.py": SIMULATOR.format(top=top, body="gain = shared.gain + 10")})
    assert [run(), run(simulate="two.py:simulate")] == [(9, {2}), (9, {12})]
    edit(Path("two.py"), "10", "20")
    assert [run(simulate="two.py:simulate"), run()] == [(9, {22}), (0, {2})]
    write({"lib/shared.py": "gain = 3"})
    assert [run(), run(simulate="two.py:simulate")] == [(9, {3}), (9, {23})]


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("gain = open('g').read()", "g"),
        (ASK.format("['cat', 'g']"), "g"),
        ("gain = importlib.import_module('late').g if theta[0, 0] > 0.3 else 2", "late.py"),
    ],
)
def test_an_edit_during_a_run_is_never_stored_under_the_old_files(body, name):
    write_simulator(body, g="2", **{"late.py": "g = 2"})
    simulator = opened()
    simulator.run(THETA[:3], 0)
    edit(Path(name), "2", "3")
    with pytest.raises(InputError, match=f"{name} changed while simulate ran"):
        simulator.run(THETA, 0)
    edit(Path(name), "3", "2")
    assert run() == (6, {2})


def test_an_edit_that_is_undone_within_a_chunk_is_seen():
    meddle = "rm once; echo 3 > g; cat g; printf 2 > g"
    body = ASK.format("f'[ -e once ] && ({args[\"c\"]}) || cat g', shell=True")
    write_simulator(body, g="2")
    simulator = opened(args={"c": meddle})
    simulator.run(THETA[:3], 0)
    Path("once").touch()
    assert set(simulator.run(THETA, 0).round(3).ravel()) == {2}


def test_loaded_code_goes_on_under_its_own_key_while_its_file_is_edited():
    write_simulator()
    simulator = opened()
    edit(Path("sim.py"), "gain = 2", "gain = 3")
    simulator.run(THETA, 0)
    assert run() == (9, {3})
    edit(Path("sim.py"), "gain = 3", "gain = 2")
    assert run() == (0, {2})


def test_an_edit_declared_harmless_keeps_simulations_until_the_next():
    write_simulator()
    run()
    old = [folder.name for folder in opened().shelf.folders()]
    write_simulator("gain = open('g').read()", g="2")
    keep(opened(), old)
    assert run() == (0, {2})
    write({"g": "3"})
    assert run() == (9, {3})


def test_failures_under_a_time_limit_are_tried_again_under_another():
    write_simulator("gain = 2; time.sleep(1.5 * (theta[0, 0] == 1))", "import time")
    for timeout, calls, failed in ((0.7, 9, 1), (0.7, 0, 1), (60, 3, 0)):
        made, gains = run(timeout=timeout, errors_as_failures=True)
        assert (made, np.isnan(list(gains)).sum()) == (calls, failed)


@pytest.mark.parametrize("made", ["RNG = np.random.default_rng(0)", "RNG = None"])
def test_a_generator_of_the_module_gives_fresh_noise_in_every_process(made):
    source = "def simulate(theta, rng):\n global RNG\n RNG = RNG or np.random.default_rng(0)\n"
    write({"sim.py": f"import numpy as np\n{made}\n{source} return RNG.normal(size=theta.shape)"})
    data = [opened(workers=2).run(THETA, seed) for seed in (0, 1)]
    assert len(np.unique(data)) == 18
    assert np.array_equal(opened(store="another").run(THETA, 0), data[0])


def test_a_generator_out_of_reach_is_refused():
    draw = "[[ctypes.CDLL(None).rand() / 7e9] for _ in theta]"
    write({"sim.py": f"import ctypes\ndef simulate(theta, rng): return {draw}"})
    with pytest.raises(InputError, match="same noise in every process"):
        opened().run(THETA, 0)


def test_a_module_that_starts_threads_is_not_forked():
    """As CUDA and JAX do; a forked worker would wait for those threads for ever."""
    top = "from concurrent.futures import ThreadPoolExecutor as T; pool = T(1); pool.submit(int)"
    write_simulator("gain = pool.submit(open('g').read).result()", top, g="2")
    script = (
        "from pipeline.test_store import *\n"
        "from priorsmith.pipeline.process import use_one_thread\n"
        "use_one_thread(); assert run(timeout=30) == (9, {2})\n"
        "write({'g': '3'}); assert opened().shelf.folders() == []"
    )
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": paths}
    )
