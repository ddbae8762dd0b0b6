"""The output and messages of `drivecap traffic`, kept apart so that `--help` need not import pandas."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from drivecap.cli.setup import printable
from drivecap.cli.table_file import check_table_file, write_table_file
from drivecap.cli.tally import Tally, say
from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.files import staged
from drivecap.library.outputs import check_output_file, source_files, writing_to
from drivecap.parameters import Parameters
from drivecap.reports.traffic.counts import TRAFFIC_COLUMNS, caveats, check_interval, count_table
from drivecap.reports.traffic.study import Study, each_once, study_sources


def traffic_to_file(path: str, out: Path, every_s: float, parameters: Parameters) -> bool:
    """Write the counts or the page of every camera that can be studied, and return whether all could."""
    check_interval(every_s)
    if is_page := out.suffix.lower() in (".html", ".htm"):
        check_output_file(out, chain(parameters.input_files(), source_files(path)))
    elif out.suffix.lower() in (".csv", ".parquet"):
        check_table_file(out, "counts", TRAFFIC_COLUMNS, path, parameters.input_files())
    else:
        raise InputError(f"{out} must end in .csv or .parquet for the counts, or in .html for the study.")
    tally = Tally(out)
    road_users = 0

    def announced(studies: Iterable[Study]) -> Iterator[Study]:
        nonlocal road_users
        for study in studies:
            for caveat in caveats(study):
                say(printable(f"{study.series.name}: {caveat}"))
            road_users += len(study.movements)
            yield study

    with closing(study_sources(path, parameters.detection, parameters.perception, parameters.ros)) as results:
        studies = announced(each_once(tally.successes(results)))
        if is_page:
            from drivecap.reports.pages.traffic_page import render_traffic

            page = render_traffic(studies, every_s)
            with writing_to(out), staged(out) as scratch:
                scratch.write_text(page, encoding="utf-8")
        else:
            write_table_file(out, (count_table(study, every_s) for study in studies), TRAFFIC_COLUMNS)
    tally.say_done(f"the movements of {counted(road_users, 'road user')}")
    return tally.is_complete
