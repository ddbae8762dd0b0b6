import shutil

import pytest

from drivecap.errors import InputError
from drivecap.geolocalization.datasets import read_places


def read(path, area="same", views=("street", "satellite")):
    return read_places(path, area, views)


def summary(places):
    names = [path.name for path in places.tiles["path"]]
    return [(q.path.name, q.split, [names[t] for t in q.right]) for q in places.queries.itertuples()]


@pytest.mark.parametrize(
    "text",
    [
        "ground,aerial,latitude,longitude\ng/1.jpg,a/1.jpg,47.5,-122.25\ng/1.jpg,a/2.jpg,,\n,a/3.jpg,,\n",
        "\ufeffMy pairs;;;\r\n;;;\r\nAerial;Ground;Lat;Lon\r\n"
        "a\\1.jpg;g\\1.jpg;47,5;-122,25\r\n;;;\r\na/2.jpg;g/1.jpg\r\na/3.jpg\r\n",
    ],
)
def test_a_pairs_file_as_people_save_it(text, tmp_path):
    (tmp_path / "pairs.csv").write_text(text)
    places = read(tmp_path)
    assert summary(places) == [("1.jpg", "", ["1.jpg", "2.jpg"])]
    assert places.tiles.iloc[0].tolist() == [tmp_path / "a" / "1.jpg", 47.5, -122.25, ""]
    assert len(places.tiles) == 3


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("g,a,-122.3,47.5,", "line 2: latitude is '-122.3', but must be from -90 to 90"),
        ("g,a,47.5,,", "the row has the other coordinate"),
        ("g,a,1,2,\nh,a,50,60,", "an earlier row gives another latitude"),
        ("g,a,,,train\ng,b,,,test", "puts in another split"),
        ("g,,1,1,", "every row needs a picture"),
        ("g,a,1,1,dev", "must be train, val or test"),
        ("g,a,1,1,", "There is no picture at"),
    ],
)
def test_a_bad_row_is_named(row, cause, tmp_path):
    (tmp_path / "p.csv").write_text(f"ground,aerial,latitude,longitude,split\n{row}\n")
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "p.csv").check_files()


def test_vigor_in_both_areas(shared_data, tmp_path):
    labels = shared_data / "formats" / "vigor_same_area_balanced_test__corrected.txt"
    tiles = {word for word in labels.read_text().split() if word.startswith("satellite")}
    for city in ("Seattle", "Chicago"):
        (lists := tmp_path / "splits__corrected" / city).mkdir(parents=True)
        (lists / "satellite_list.txt").write_text("\n".join(sorted(tiles)))
        for stem in ("same_area_balanced_train", "same_area_balanced_test", "pano_label_balanced"):
            shutil.copy(labels, lists / f"{stem}__corrected.txt")
    same, cross = read(tmp_path), read(tmp_path, "cross")
    first = same.queries.iloc[0]
    assert same.tiles.iloc[first["right"][0]].tolist()[1:] == [47.58225436149519, -122.31462478843227, ""]
    assert len(first["near"]) == 3 and len(same.queries) == 2 * len(cross.queries)
    for rows in (cross.queries, cross.tiles):
        assert {(row.path.parts[-3], row.split) for row in rows.itertuples()} == {
            ("Seattle", "train"),
            ("Chicago", "test"),
        }


def test_cvusa(shared_data, tmp_path):
    (tmp_path / "splits").mkdir()
    shutil.copy(shared_data / "formats" / "cvusa_split.csv", tmp_path / "splits" / "val-19zl.csv")
    places = read(tmp_path)
    assert summary(places)[1] == ("input0008545.png", "test", ["input0008545.png"])
    assert (places.queries["path"][0].parent.name, places.tiles["path"][0].parent.name) == (
        "streetview",
        "bingmap",
    )


def test_university_has_several_right_answers(tmp_path):
    for name in (
        *("train/satellite/01/s.jpg", "train/drone/01/d.jpg", "test/query_satellite/02/q.jpg"),
        *("test/gallery_drone/02/x.jpg", "test/gallery_drone/02/y.jpg", "test/gallery_drone/03/z.jpg"),
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    places = read(tmp_path, views=("satellite", "drone"))
    assert summary(places) == [("s.jpg", "train", ["d.jpg"]), ("q.jpg", "test", ["x.jpg", "y.jpg"])]
    assert list(places.tiles["split"]) == ["train", "test", "test", "test"]
