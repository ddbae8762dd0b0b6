import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecap.errors import InputError
from drivecap.sources.labels import read_labels


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.csv"

    def read(text):
        path.write_text(text)
        return read_labels(path)

    return read


def test_timed_labels_as_a_person_types_them(read):
    labels = read(
        "Log ID;Kind;Track ID;Side;Time (s);Clear\n"
        "007;Cut-in;1e5;Left;7,3;\n007;lane change;EGO;R;2;no\n8;None"
    )
    assert list(labels) == ["log_id", "kind", "track_id", "side", "time_s", "clear"]
    assert labels.fillna(-1).to_numpy().tolist() == [
        ["007", "cut_in", "1e5", "left", 7.3, True],
        ["007", "lane_change", "ego", "right", 2.0, False],
        ["8", "", "", "", -1, True],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "log_id,kind\na,cut_in\na,hard_braking\nb,\n",
        'log,events\na,"CutIn, Hard braking"\nb,none\n',
        "log_id,Cut-in,cut_out,hard braking,notes\na,yes,no,1,rain\nb,no,no,0,\n",
        "log_id,cut_in,hard_braking\na,x,x\nb,,\n",
    ],
)
def test_untimed_forms_agree(read, text):
    labels = read(text)
    assert labels[["log_id", "kind"]].to_numpy().tolist() == [
        ["a", "cut_in"],
        ["a", "hard_braking"],
        ["b", ""],
    ]
    assert labels["time_s"].isna().all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("log_id,kind\n", "no labels"),
        ("log_id,notes\na,rain\n", "needs a column named kind"),
        ("log_id,kind\n,cut_in\n", "line 2: log_id"),
        ("log_id,kind,side\na,cut_in,lft\n", "line 2: side is 'lft'"),
        ("log_id,kind,clear\na,cut_in,maybe\n", "line 2: clear is 'maybe'"),
        ("log_id,cut_in\na,maybe\n", "line 2: cut_in is 'maybe'"),
        ("log_id,kind,time_s\na,cut_in,1\nb,cut_in,\n", "line 3.*other rows have a time"),
        ("log_id,kind,time_s\na,,1\n", "names no kind"),
        ("log_id,kind,time_s\na,cut_in,1717164007\n", "from the start of the log"),
        ("log_id,kind,time_s,clear\na,cut_in,-1,no\na,cut_in,-1,yes\n", "line 3.*from the start of the log"),
        ("log_id,kind,timestamp_ns\na,cut_in,5\n", "give times as time_s"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@given(st.sampled_from(["", " ", "-", "_", " - "]), st.sampled_from([str.lower, str.upper, str.title]))
def test_any_spelling_of_a_kind(read, joint, case):
    assert list(read(f"log_id,kind\na,{case(f'cut{joint}out')}\n")["kind"]) == ["cut_out"]
