"""The benchmark of the app's pages."""

from benchmarks.app import benchmark_pages
from drivecap.sources import find_sources
from tests.logs import write_monday


def test_each_page_is_timed_against_the_smallest_library(library, tmp_path):
    rows = list(benchmark_pages(find_sources(write_monday(tmp_path / "monday")), library, [3, 2]))
    small, large = ([each for each in rows if each["sources"] == size] for size in (2, 3))
    assert [each["page"] for each in small] == [each["page"] for each in large] != []
    for one, other in zip(small, large, strict=True):
        assert (one["ratio"], other["ratio"]) == (1, other["warm_s"] / one["warm_s"])
