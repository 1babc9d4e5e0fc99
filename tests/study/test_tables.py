import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from priorsmith.core.errors import InputError
from priorsmith.settings.data import DataFile, SamplesFile, TableFile
from priorsmith.study.tables import read_matrix, read_numbers, read_samples


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table é.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save


@pytest.mark.parametrize(
    "text",
    [
        "t,signal\n1,0.5\n2,-0.25\n3,4\n",
        "\ufefft,signal\r\n1,0.5\r\n2,-0.25\r\n3,4",
        "t\tsignal\n1\t0.5\n2\t-0.25\n3\t4\n",
        "t;signal\n1;0,5\n2;-0,25\n3;4\n",
        't,signal\n1,"0,5"\n2,"-0,25"\n3,4\n',
        "t signal\n1 0,5\n2   -0,25\n3 4\n",
        "Decay run 7, 2024\n\n T , SIGNAL \n1,0.5\n\n2,−0.25\n,\n3,4,\n",
        "# made by hand\n# t signal\n1 5e-1\n# a pause\n2 -2.5E-01\n3 4\n",
        "t,signal\ns,V\n1,0.5\n2,-0.25\n3,4\n",
        "note,t,signal\nfirst,1,0.5\nsecond,2,-0.25\nthird,3,4\n",
        "t,signal,note\n1,0.5,warm up\n2,-0.25\n3,4\n",
        "Run of\nMonday\ndose,signal\n0 ng,0.5\n1 ng,-0.25\n2 ng,4\n",
        "signal\n0.5\n-0.25\n4\n",
        "signal\n0,5\n-0,25\n4\n",
        "signal\nmg/L\n0.5\n-0.25\n4\n\n\n",
        "sep=;\nt;signal\n1;0,5\n2;-0,25\n3;4\n",
        "| t | signal |\n|---|---|\n| 1 | 0.5 |\n| 2 | -0.25 |\n| 3 | 4 |\n",
        '"t" "signal"\n"1" 1 0.5\n"2" 2 -0.25\n"3" 3 4\n',
        "t signal\n1 5.0D-01 # first\n2 -0.25\n3 4\n",
        't,signal,note\n1,0.5,"two\nlines"\n2,-0.25,\n3,4,\n',
        "2 decays\n signal = b * t\n b = 1.2 0.5\nData:  signal  t\n 0.5 1\n -0.25 2\n 4 3\n",
        "Real time: 32.5\n\nChan\tSignal\n1\t0.5\n2\t-0.25\n3\t4\n",
    ],
)
def test_tables_as_people_save_them(saved, text):
    assert read_numbers(DataFile(file=saved(text), column="signal")).tolist() == [0.5, -0.25, 4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,signal\n1,0.5\n2,\n3,4\n", r"row 2 \(line 3\), column 'signal' is empty"),
        ("t,signal\n1,0.5x\n2,1\n3,4\n", "line 2.*'0.5x'"),
        ("t,signal\ns,V\n1,0.5\n2,nan\n3,4\n", "line 4.*'nan'"),
        ("t,signal\nx,y\n1,0.5\n", r"line 2 .* may give units, or be data.*`skip: \[2\]`"),
        ("t,signal\n1,0,5\n2,1,5\n", "decimal marks"),
        ("t\tsignal\n1\t1,234\n2\t5,678\n", "'1,234' is ambiguous"),
        ("t;signal\n1;1.5\n2;5,6\n", "both '1.5' and '5,6'"),
        ("t,signal\n1,2\n2,3\nTotal,5\n", "line 4 is a summary"),
        ("t,signal\n1,2\nt,signal\n2,3\n", "line 3"),
        ("t,singal\n1,2\n", "did you mean 'singal'"),
        ("signal,signal\n1,2\n", "2 columns are named"),
        ("t signal u\n1 2 3\n2 3\n", "line 3 has too few cells"),
        ("t,signal\n", "a header but no data"),
        ("signal\n#DIV/0!\n1\n2\n", "line 2"),
        ("t,signal\nabout 1,about 0.5\n2,1\n3,4\n", "line 2"),
        ('t,signal,note\n1,2,"\n2,3,"\n', "line 2 opens a quote"),
        ("t,signal\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_faulty_table_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_numbers(DataFile(file=saved(text), column="signal"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(*[st.floats(-1e30, 1e30)] * 2), min_size=1, max_size=8),
    st.sampled_from([",", ";", "\t", " ", ", "]),
    st.booleans(),
)
def test_any_numbers_come_back_exactly(saved, rows, separator, header):
    lines = [separator.join(map(repr, row)) for row in rows]
    text = "\n".join([separator.join("ab")] * header + lines)
    assert read_matrix(TableFile(file=saved(text))).tolist() == [list(row) for row in rows]


def test_a_value_in_the_data_is_no_name_of_a_column(saved):
    file = saved("t,y\n1,5\n3,6\n4,7\n")
    for column, cause in [(3, "no column 3"), ("3", "unknown column '3'")]:
        with pytest.raises(InputError, match=cause):
            read_numbers(DataFile(file=file, column=column))


def test_where_then_rows(saved):
    file = saved("Weight,y\n0,\n1,10\n1.0,20\n0,0\n1,30\n")
    assert read_numbers(DataFile(file=file, column="y", where={"weight": 1})).tolist() == [
        10,
        20,
        30,
    ]
    assert read_numbers(
        DataFile(file=file, column=2, where={"Weight": 1}, rows=(2, 3))
    ).tolist() == [20, 30]
    with pytest.raises(InputError, match="ends at 9, but there are 5"):
        read_numbers(DataFile(file=file, column="y", rows=(2, 9)))


@pytest.mark.parametrize(
    "text",
    [
        "1,0,0\n0,.5,.5",
        "a,b,c\n1,0,0\n0,.5,.5",
        "0,1,2\n1,0,0\n0,.5,.5",
        ",0,1,2\n0,1,0,0\n1,0,.5,.5",
        ",a,b,c\n0,1,0,0\n1,0,.5,.5",
        "in,a,b,c\nlow,1,0,0\nhigh,0,.5,.5",
    ],
)
def test_matrix_with_or_without_header_and_labels(saved, text):
    assert read_matrix(TableFile(file=saved(text))).tolist() == [[1, 0, 0], [0, 0.5, 0.5]]


def test_damaged_first_row_of_a_matrix_is_not_taken_for_a_header(saved):
    with pytest.raises(InputError, match=r"line 1.*#DIV/0!"):
        read_matrix(TableFile(file=saved("#DIV/0!,0.5\n1,0\n0,1")))


def test_samples_keep_empty_cells_and_text_inputs(saved):
    file = saved("dose,0,21\n0ng,,\n0ng,,1.5\n1ng,2,NA\n1ng,3,4\n")
    inputs, responses = read_samples(SamplesFile(file=file, input="dose", outputs=["0", "21"]))
    assert inputs.tolist() == ["0ng", "0ng", "1ng", "1ng"]
    np.testing.assert_array_equal(responses, [[np.nan, np.nan], [np.nan, 1.5], [2, np.nan], [3, 4]])


def test_array_file(tmp_path):
    np.save(tmp_path / "a.npy", [[1, 2], [3, 4]])
    assert read_numbers(DataFile(file=str(tmp_path / "a.npy"), column=2)).tolist() == [2, 4]


def test_missing_file_says_where_it_is_published():
    with pytest.raises(InputError, match=r"no file 'gone.csv'.*published at: the archive"):
        read_numbers(DataFile(file="gone.csv", source="the archive"))
