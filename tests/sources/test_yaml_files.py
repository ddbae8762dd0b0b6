import pytest

from drivecap.cli.options import parse_params
from drivecap.errors import InputError
from drivecap.geolocalization.questions import read_questions
from drivecap.perception.zones import read_zones
from drivecap.searching.parser.parse import parse_file
from drivecap.sources.ros.bag import open_bag
from drivecap.sources.yaml_files import read_yaml

# This is enough to be refused, and little enough to do no harm if it is not.
NESTED = ["a0: &a0 [1, 1]", *(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(5))]


@pytest.mark.parametrize(
    "read",
    [
        read_zones,
        read_questions,
        parse_file,
        lambda path: open_bag(path.parent).__enter__(),
        lambda _: parse_params(f"a={{{', '.join(NESTED)}}}"),
    ],
    ids=["zones", "questions", "query", "bag", "--params"],
)
def test_nested_references_are_refused(read, tmp_path):
    (path := tmp_path / "metadata.yaml").write_text("\n".join(NESTED))
    with pytest.raises(InputError, match="repeats too much"):
        read(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: &a [*a]", "repeats too much"),
        (f"a: &a {'x' * 50_000}\nb: [*a, *a, *a, *a]", "repeats too much"),
        ("[" * 5000, "nested too deeply"),
        ("a: 1\na: 2", "'a' is given twice"),
        ("a: 2024-13-45", "not valid YAML"),
        ("a: *b", "not valid YAML"),
    ],
    ids=lambda value: value[:12],
)
def test_a_fault_is_named(text, message, tmp_path):
    (path := tmp_path / "a.yml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(path)


def test_a_few_references_are_followed(tmp_path):
    (path := tmp_path / "a.yml").write_text("a: &options [yes, 2]\nb: *options")
    assert (read_yaml(path)["b"], read_yaml(path, as_text=True)["b"]) == ([True, 2], ["yes", "2"])
