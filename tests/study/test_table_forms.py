import numpy as np
from study.forms import case

from priorsmith.core.errors import InputError
from priorsmith.settings.data import DataFile
from priorsmith.study.tables import read_observation


def test_tables_in_many_forms_are_read_exactly_or_refused(tmp_path):
    file, read = tmp_path / "table.txt", 0
    for seed in range(3000):
        table = case(seed)
        file.write_bytes(table.text.encode())
        try:
            values = read_observation(DataFile(file=str(file), column=table.column))
        except InputError as error:
            assert not table.ordinary, f"{table}: {error}"
            continue
        expected = np.array(table.expected, dtype=float)
        np.testing.assert_array_equal(values, expected, str(table), strict=True)
        read += 1
    assert read > 2100
