import pytest

from priorsmith.core.imports import PACKAGE, own_files, reference_files


@pytest.mark.parametrize(
    "statement",
    [
        "import os, helper as h",
        "from helper import (a,\n    b)",
        "def f():\n    import helper",
        "try: import helper\nexcept ImportError: pass",
        "import importlib; importlib.import_module('helper')",
        "from tools import inner",
        "import tools.inner",
    ],
)
def test_modules_beside_a_model_are_followed(tmp_path, statement):
    (tmp_path / "tools").mkdir()
    sources = {
        "model.py": f'"""We\nimport nothing else here."""\nimport numpy\n{statement}\n',
        "helper.py": "import deep",
        "deep.py": "import helper",
        "tools/inner.py": "from .sibling import x",
        "tools/sibling.py": "import deep",
        "unused.py": "",
    }
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    found = {file.name for file in reference_files(f"{tmp_path}/model.py:predict")}
    assert {"model.py", "helper.py", "deep.py"} <= found
    assert "unused.py" not in found


def test_no_computation_depends_on_a_figure():
    scripts = list((PACKAGE.parents[1] / "workflow/scripts").glob("*.py"))
    computing = [script for script in scripts if "save_figure" not in script.read_text()]
    assert len(computing) > 5
    assert not [file for file in own_files(*computing) if file.parent.name == "figures"]
