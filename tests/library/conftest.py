import pytest

from tests.reviewing import Reviewer
from tests.running import drivecap


@pytest.fixture
def index(library, colors):
    def run(*arguments):
        result = drivecap("index", *arguments, "--library", library.root)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture
def reviewer(library, colors):
    return Reviewer(library.root)
