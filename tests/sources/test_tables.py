import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecap.errors import InputError
from drivecap.sources.tabular.tables import read_table

COLUMNS = {"id": (), "time_s": ("time",), "x_m": ()}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(path, COLUMNS, COLUMNS)
        return list(table.text("id")), list(table.seconds("time_s")), list(table.numbers("x_m"))

    return read


@pytest.mark.parametrize(
    "content",
    [
        "id,time_s,x_m\n007,0.5,-1.25\n1e5,1,1234.5\n",
        "\ufeffID;Time (s);X [m]\r\n007;0,5;-1,25\r\n1e5;1;1234,5",
        "x_m\ttime\tid\r-1,25\t0,5\t007\r1234,5\t1\t1e5\r",
        'id,time_s,x_m\n"007","0,5","-1,25"\n"1e5","1","1234,5"\n',
        'id,time_s,x_m\n007,0.5,-1.25\n1e5,1,"1,234.500"\n',
        "id;time_s;x_m\n007;0,5;-1,25\n1e5;1;1.234,50\n",
        "id;time_s;x_m\n007;0,5;-1,25\n1e5;1;1\xa0234,5\n",
        "sep=;\nDrive 4, Monday;;\n\nid;time_s;x_m\n007;0.5;-1.25\n;;\n \n1e5;1;1234.5\n;;\n",
        "# id, time_s, x_m\n 007 , 0.5 , \N{MINUS SIGN}1.25\n# rain\n1e5, 1, 1.2345E+03\n",
        ',id,time_s,x_m,note,\n0,007,0.5,-1.25,"wet,\nslow",\n1,1e5,1,1234.5,,\n',
    ],
)
def test_ways_of_saving_give_the_same_values(read, content):
    assert read(content) == (["007", "1e5"], [0.5, 1.0], [-1.25, 1234.5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,time_s\na,1\n", "no column x_m"),
        ("id,time_s,x_m,X_M\na,1,2,3\n", "two columns named x_m"),
        ("Title\nid,time_s,x_m\n\na,1,12 m\n", "table.csv, line 4: x_m is '12 m', which is not a number"),
        ('id,time_s,x_m\na,0.5,"1,234"\n', "line 2: x_m is '1,234'.*decimals or thousands"),
        ("id;time_s;x_m\na;0,5;1.234\n", "line 2: x_m is '1.234'.*decimals or thousands"),
        ("id;time_s;x_m\na;1;1.234.567\n", "not a number"),
        ("id,time_s,x_m\na,1,2,5\n", "line 2: there are more cells"),
        ("id,time_s,x_m\na,1,2\nb,1,5,2,5\n", "stray separator.*line 3"),
        ("id,time_s,x_m\na,1,2\nb,1", "cut short"),
        ("id,time_s,x_m\na,1.71716E+09,2\n", "line 2: time_s is '1.71716E\\+09'.*spreadsheet has rounded"),
        ("id,time_s,x_m\na,2024-05-31 14:00,2\nb,31/05/2024,2\n", "line 3.*not a time"),
        ("id,time_s,x_m\na,1,2\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_three_decimals_after_a_comma_follow_the_rest_of_the_table(read):
    assert read('id,time_s,x_m\na,"0,5","1,234"\n')[2] == [1.234]
    assert read("id;time_s;x_m\na;1;1,234\n")[2] == [1.234]


def test_precise_exponents_and_dates_are_times(read):
    assert read("id,time_s,x_m\na,1.700000000250000000e+09,2\n")[1] == [1_700_000_000.25]
    assert read("id,time_s,x_m\na,1970-01-01T01:00:07.25+01:00,2\n")[1] == [7.25]


def test_parquet_types_are_read_like_text(tmp_path):
    times = pd.to_datetime([1500, None], unit="ms")
    frame = pd.DataFrame({"ID": [7.0, np.nan], "Time": times, "x_m": ["1.5", None]})
    frame.set_index("Time").to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet", COLUMNS, COLUMNS)
    assert list(table.text("id")) == ["7", ""]
    np.testing.assert_array_equal([table.seconds("time_s"), table.numbers("x_m")], [[1.5, np.nan]] * 2)


@given(
    st.lists(st.tuples(st.text("01e.Aé ,;\"'", min_size=1).map("i{}d".format), st.floats(-1e7, 1e7))),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
)
def test_any_saved_table_reads_back(read, rows, separator, decimal):
    frame = pd.DataFrame(rows, columns=["id", "x_m"]).assign(time_s=0.5)
    saved = frame.to_csv(sep=separator, decimal=decimal, index=False)
    assert read(saved) == (list(frame["id"]), list(frame["time_s"]), list(frame["x_m"]))


@given(st.text('019,;.\n\r\t"e-+ #٣\0', max_size=30))
def test_any_text_gives_a_table_or_a_message(read, body):
    try:
        ids, times_s, xs_m = read("id,time_s,x_m\n" + body)
    except InputError as error:
        assert str(error).startswith("table.csv")
    else:
        assert len(ids) == len(times_s) == len(xs_m)
