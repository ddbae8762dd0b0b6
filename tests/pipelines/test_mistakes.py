import shutil

import pytest
from filelock import FileLock

from tests.running import drivecap, read


def test_a_corrupt_log_is_named_and_costs_only_itself(sample_folder, tiny, tmp_path):
    source, library = shutil.copytree(sample_folder, tmp_path / "logs"), tmp_path / "library"
    broken = next((source / "train").glob("[!.]*"))
    (broken / "annotations.feather").write_bytes(b"not a table")
    result = drivecap("run", source, "--library", library, "--params", f"{tiny},captioning.variants=[rules]")
    assert result.exit_code == 1
    assert f"{broken}: annotations.feather" in result.stderr
    assert read(library, "captions")["log_id"].nunique() == 6
    assert broken.name in (library / "08_reporting" / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["empty"], "There are no driving logs or videos in"),
        (["nowhere"], "There is no file or folder at"),
        (["--params", "detection.rang_m=30"], "did you mean 'detection.range_m'?"),
        (["--params", "clips.frames=many"], "Parameter 'clips.frames' cannot be 'many'"),
        (["--params", "captioning.template=fancy"], "The prompt template 'fancy' is neither"),
        (["--params", "evaluation.labels=missing.csv"], "evaluation.labels cannot be used"),
        (["--env", "thesys"], "There is no environment 'thesys'"),
        (["--pipeline", "captioning"], "no current results of preprocessing"),
    ],
)
def test_a_mistake_gets_one_sentence(arguments, cause, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)
    result = drivecap("run", *arguments)
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_a_folder_of_other_files_is_not_taken_as_a_library(tmp_path):
    (tmp_path / "thesis.tex").write_text("precious")
    result = drivecap("run", "--library", tmp_path)
    assert "holds other files" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_second_writer_is_refused(library):
    with FileLock(library.root / ".lock"):
        result = drivecap("run", "--library", library.root)
    assert result.exit_code == 1
    assert "Another run is writing to" in result.stderr


def test_a_wrong_path_leaves_the_library_as_it_was(finished, tmp_path):
    library = shutil.copytree(finished, tmp_path / "library")
    assert drivecap("run", tmp_path / "typo", "--library", library).exit_code == 1
    assert read(library, "captions").equals(read(finished, "captions"))
    assert read(library, "logs").equals(read(finished, "logs"))


@pytest.mark.parametrize("command", ["run", "index", "search bus", "serve", "export bus --out x.csv"])
def test_a_newer_library_is_refused_untouched(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (mark := tmp_path / "drivecap-library.json").write_text('{"format_version": 99}')
    port = ["--port", 0] * (command == "serve")
    assert "upgrade drivecap" in drivecap(*command.split(), *port, "--library", tmp_path).stderr
    assert list(tmp_path.iterdir()) == [mark]
