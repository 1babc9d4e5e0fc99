"""Where a wrong guess would change a number, the table is refused, and a key settles it."""

import tracemalloc

import numpy as np
import openpyxl
import pytest

from priorsmith.core.errors import InputError
from priorsmith.priors.capacity import channel_capacity
from priorsmith.settings.data import DataFile, SamplesFile, TableFile
from priorsmith.study.tables import (
    read_argument,
    read_matrix,
    read_numbers,
    read_observation,
    read_samples,
)

NAN = np.nan


@pytest.fixture
def source(tmp_path):
    def save(text, kind=DataFile, /, **keys):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return kind.read({"file": str(tmp_path / "t.csv"), **keys})

    return save


@pytest.mark.parametrize(
    ("text", "keys", "cause", "settled"),
    [
        (
            "time,450,520\n1,12,15\n2,9,7\n",
            {"column": 2},
            "`header: 1`",
            [({"header": 1}, [12, 9])],
        ),
        ("blank,0.1\n1,0.5\n", {"column": 2}, "`header: false`", [({"header": False}, [0.1, 0.5])]),
        (
            "0\n0.5\n0.25\n",
            {},
            "`header: 1`",
            [({"header": True}, [0.5, 0.25]), ({"header": False}, [0, 0.5, 0.25])],
        ),
        ("0,1\n0.5,0.1\n0.3,0.2\n", {"column": 2}, "header", [({"header": 1}, [0.1, 0.2])]),
        ("0,1,2\n3,4,5\n6,7,8\n", {"column": 1}, "header", [({"header": False}, [0, 3, 6])]),
        ("a,0,1\nb,0.6,0.4\nc,0.4,0.6\n", {"column": 2}, "header", [({"header": 1}, [0.6, 0.4])]),
        ("450,520\n0.5,0.1\n0.3,0.2\n", {"column": 1}, "header", [({"header": 1}, [0.5, 0.3])]),
        (
            ",0,1,2\n0,5,6,7\n",
            {"column": 2},
            '`column: "2"`.*`column: "0"`',
            [({"column": "2"}, [7]), ({"column": "0"}, [5])],
        ),
        ("BLQ\n0.5\n0.7\n", {}, "line 1", [({"header": False, "missing": "BLQ"}, [NAN, 0.5, 0.7])]),
        ("y\nBLQ\n0.5\n", {}, "line 2.*`missing:", [({"missing": ["BLQ"]}, [NAN, 0.5])]),
        ("y\nBLQ\n0.5\n", {"column": "y"}, "line 2.*'BLQ'", [({"skip": 2}, [0.5])]),
        ("id,y\nA,BLQ\nB,0.5\nC,1\n", {"column": 2}, "line 2", [({"rows": [2, 3]}, [0.5, 1])]),
        ("y\nspilt\n0.5\n", {"column": "y"}, "units, or be data", [({"skip": [2]}, [0.5])]),
        ("y\nspilt\n0.5\n", {}, "line 2", [({"header": 2}, [0.5])]),
        (
            "n,y\n1,0.5\n#2,0.6\n3,0.7\n",
            {"column": "y"},
            "`comments: true`",
            [({"comments": True}, [0.5, 0.7]), ({"comments": False}, [0.5, 0.6, 0.7])],
        ),
        ("n,y\n#a,0.5\nb,0.6\n", {"column": "y"}, "comments", [({"comments": False}, [0.5, 0.6])]),
        ("t,y\n1,2\n2,3\nGrand Total,5\n", {"column": "y"}, "line 4", [({"skip": 4}, [2, 3])]),
        ("n,y\na,2\nb,4\nMean,3\nSD,1.4\n", {"column": 2}, "summary", [({"rows": [1, 2]}, [2, 4])]),
        ("t,y\n1,2\n2,3\n,5\n", {"column": "y"}, "summary", [({"rows": [1, 3]}, [2, 3, 5])]),
        ("t,y\n1,2\n2,3\nYhteensä,5\n", {"column": "y"}, "summary", [({"skip": 4}, [2, 3])]),
        (
            "0,5;1.250\n",
            {"column": 2},
            "1.25 with.*1250 with",
            [({"decimal": ","}, [1250]), ({"decimal": "."}, [1.25])],
        ),
        ("t\ty\n1\t1,250\n", {"column": "y"}, "1.25 with.*1250", [({"decimal": "."}, [1250])]),
        (
            "0,55\n0,38\n",
            {"column": 1},
            "0.55 with `decimal.*0 and 55 with `separator",
            [({"decimal": ","}, [0.55, 0.38]), ({"separator": ","}, [0, 0])],
        ),
        ("1,0,5\n2,1\n", {"column": 2}, "decimal marks", [({"decimal": "."}, [0, 1])]),
        (
            "y\n1\n\n3\n",
            {"column": "y"},
            "line 3 is blank",
            [({"blank_lines": "skip"}, [1, 3]), ({"blank_lines": "missing"}, [1, NAN, 3])],
        ),
        ("t,y\n1,\n2,\n", {"column": "y"}, "is empty", [({"column": "t"}, [1, 2])]),
        ("t,y\n1,2\n2,-\n", {"column": "y"}, "`missing:", [({"missing": "-"}, [2, NAN])]),
        ("t,y\n1,2\n2\n", {"column": "y"}, "too few cells", [({"rows": [1, 1]}, [2])]),
        ("t,y\n1,2\n2,4\nby Ann,\n", {"column": "y"}, "a note", [({"skip": 4}, [2, 4])]),
        ("t\t\ty\n1\t\t2\n1000000\t3\t\n", {"column": "y"}, "no name", [({"skip": 3}, [2])]),
        (
            "gas,y\nCO,1\nCo,2\n",
            {"column": "y", "where": {"gas": "CO"}},
            "both 'CO' and 'Co'",
            [({"where": {"gas": {"exactly": "CO"}}}, [1])],
        ),
        (
            "t,y\nNA,1\n2,3\n",
            {"column": "y", "where": {"t": {"above": 0}}},
            "`not: null`",
            [({"where": {"t": {"above": 0, "not": None}}}, [3])],
        ),
    ],
)
def test_doubt_is_refused_and_a_key_settles_it(source, text, keys, cause, settled):
    with pytest.raises(InputError, match=cause):
        read_observation(source(text, **keys))
    for more, expected in settled:
        np.testing.assert_array_equal(read_observation(source(text, **keys | more)), expected)


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("time,450,520\n1,0.5,0.1\n2,0.3,0.2\n", {"column": 2}, [0.5, 0.3]),
        ("time,450,520\n1,5,1\n2,3,2\n", {"column": 520}, [1, 2]),
        ("0,1,2\n0.5,0.1,7.0\n0.3,0.2,8.0\n", {"column": 3}, [7, 8]),
        (",0\n0,0.5\n1,0.3\n", {}, [0.5, 0.3]),
        ("0.0,1.0,2.0\n3.0,4.0,5.0\n", {}, [[0, 1, 2], [3, 4, 5]]),
        ("0\n0.5\n1\n", {}, [0, 0.5, 1]),
        ("0\n1\n2\n4\n", {}, [0, 1, 2, 4]),
        ("0,55\n1,38\n", {"column": 2}, [55, 38]),
        ("time in s,number of counts\n0,55\n1,38\n", {"column": 1}, [0, 1]),
        ("1,0.5,a;2\n2,0.6,c;3\n", {"column": 2}, [0.5, 0.6]),
        ("dose,y\nctrl,3\n1,2\n2,4\n", {"column": 2}, [3, 2, 4]),
        ("#1,0.5\n#2,0.6\n", {"column": 2}, [0.5, 0.6]),
        ("n,y\n#1,0.5\n#2,0.6\nblank,0.1\n", {"column": "y"}, [0.5, 0.6, 0.1]),
        ("t,y\n1,0.5\n# 2,0.6\n#2.5,0.6\n3,0.7\n", {"column": "y"}, [0.5, 0.7]),
        ("% bound,t\n0.5,1\n", {"column": "% bound"}, [0.5]),
        ("kind,y\ntotal,1\nfree,2\ntotal,3\nfree,4\n", {"column": "y"}, [1, 2, 3, 4]),
        ("t;y\n1;1.234,5\n2;1.250\n3;1 000\n", {"column": "y"}, [1234.5, 1250, 1000]),
        ("t,y\n1,\n2,NA\n3,NaN\n,\n4,null\n5,6\n", {"column": "y"}, [NAN, NAN, NAN, NAN, 6]),
        ('y\n1\n""\n3\n', {}, [1, NAN, 3]),
        ("t,y\n1,-999\n2,3\n", {"column": "y", "missing": -999}, [NAN, 3]),
        ("t,y\n0,1\n1,2\n2,3\n", {"column": "y", "where": {"t": {"above": 0}}}, [2, 3]),
        ("t,y\n0,1\n1,2\n2,3\n", {"column": 2, "where": {"t": {"at_most": 1, "not": 0}}}, [2]),
        ("t,y\n0,BLQ\n1,2\n", {"column": "y", "where": {"y": {"not": ["BLQ"]}}}, [2]),
        ("v,y\n3.1,1\n3.10,2\n", {"column": "y", "where": {"v": "3.10"}}, [2]),
        ("v,y\n1.0,1\nctrl,2\n2,3\n", {"column": "y", "where": {"v": [1, "ctrl"]}}, [1, 2]),
    ],
)
def test_what_has_one_reading_needs_no_key(source, text, keys, expected):
    np.testing.assert_array_equal(read_observation(source(text, **keys)), expected)


def test_numbered_header_of_a_channel_is_no_input(source):
    text = "input,0,1\noff,0.6,0.4\non,0.4,0.6\n"
    with pytest.raises(InputError, match="`header: 1`"):
        read_matrix(source(text, TableFile))
    exact = np.log(2) + 0.6 * np.log(0.6) + 0.4 * np.log(0.4)
    channel = read_matrix(source(text, TableFile, header=True))
    assert channel_capacity(channel).mutual_information == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("text", ["0,1\n1,0\n", "0,1\n0.5,0.5\n", "1,0\n0,1\n"])
def test_small_channel_keeps_both_inputs(source, text):
    assert read_matrix(source(text, TableFile)).shape == (2, 2)


@pytest.mark.parametrize("labels", [["-", "+", "++"], ["Na", "K", "null"], ["-", "1", "2"]])
def test_labels_that_look_like_gaps_are_inputs(source, labels):
    text = "dose,y\n" + "".join(f"{label},0.5\n" for label in [*labels, "", "NA"])
    inputs, _ = read_samples(source(text, SamplesFile, input="dose", outputs=["y"]))
    assert inputs.tolist() == [*labels, "", ""]


def test_text_column_is_an_argument_of_str(source):
    text = "id,arm,dose\n007,wild type,1\n008,Na,2\n"
    assert read_argument(source(text, column="arm")).tolist() == ["wild type", "Na"]
    assert read_argument(source(text, column="id", text=True)).tolist() == ["007", "008"]
    assert read_argument(source(text, column="id")).tolist() == [7, 8]
    assert read_argument(source("arm\nwild type\nko\n", column="arm")).tolist() == [
        "wild type",
        "ko",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,x\n1,a\n2,\n", r"row 2 \(line 3\), column 'x' is empty"),
        ("t,x\n1,a\n2,NA\n", r"row 2.*`missing: \[\]`"),
        ("t,x\n1,5\n2,NA\n", "row 2.*'NA', not a finite number"),
        ("t,x\n1,5\n2,6o\n", "row 2.*`text: true`"),
    ],
)
def test_gap_or_slip_in_an_argument_is_refused(source, text, cause):
    with pytest.raises(InputError, match=cause):
        read_argument(source(text, column="x"))


def test_array_keeps_its_shape_and_gaps(tmp_path):
    image = np.arange(24.0).reshape(2, 3, 4)
    image[0, 1, 2] = NAN
    np.save(file := str(tmp_path / "a.npy"), image)
    np.testing.assert_array_equal(read_observation(DataFile(file=file)), image, strict=True)
    with pytest.raises(InputError, match="entry 1, 2, 3 is not a finite"):
        read_argument(DataFile(file=file))
    np.save(file, [1 + 2j])
    with pytest.raises(InputError, match="real numbers, not complex"):
        read_observation(DataFile(file=file))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Run 7"], [], [None, "t", "y"], [None, 1, 1.25], [None, 2], [None, 3, 0.1 + 0.2]]:
        book.active.append(row)
    book.create_sheet("empty")
    book.save(file := str(tmp_path / "a.xlsx"))
    values = read_observation(DataFile(file=file, column="y"))
    np.testing.assert_allclose(values, [1.25, NAN, 0.3], rtol=1e-15)

    more = book.create_sheet("More")
    for row in [["t", "y"], [1, 2], [2, "=B2*2"]]:
        more.append(row)
    book.save(file)
    with pytest.raises(InputError, match="Sheet, More: name one with `sheet`"):
        read_numbers(DataFile(file=file, column="t"))
    assert read_numbers(DataFile(file=file, column="t", sheet="more")).tolist() == [1, 2]
    with pytest.raises(InputError, match=r"line 3.*=B2\*2"):
        read_observation(DataFile(file=file, column="y", sheet=3))

    (tmp_path / "a.xlsx").write_text("t,y\n1,2\n")
    with pytest.raises(InputError, match=r"not an \.xlsx workbook"):
        read_numbers(DataFile(file=file))


def test_memory_grows_as_a_few_times_the_file(tmp_path):
    def peak(rows):
        file = tmp_path / "long.csv"
        file.write_text("t,a,b\n" + "".join(f"{i},{i / 7:.5f},0.25\n" for i in range(rows)))
        tracemalloc.start()
        values = read_numbers(DataFile(file=str(file)))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert values[-1].tolist() == [rows - 1, round((rows - 1) / 7, 5), 0.25]
        return np.array([used, file.stat().st_size])

    memory, size = peak(80_000) - peak(20_000)
    assert memory < 4 * size
