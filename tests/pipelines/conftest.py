import pytest

from tests.running import drivecap, tiny_params


@pytest.fixture(scope="session")
def tiny(tiny_encoder, tiny_vlm):
    return tiny_params(tiny_encoder, tiny_vlm)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, sample_folder, tiny):
    """A library on which every pipeline has run. Copy it before changing it."""
    library = tmp_path_factory.mktemp("finished") / "library"
    result = drivecap("run", sample_folder, "--library", library, "--params", tiny)
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith(f"The report is at {library / '08_reporting' / 'report.html'}\n")
    assert result.stdout.endswith(f"drivecap serve --library {library}\n")
    return library
