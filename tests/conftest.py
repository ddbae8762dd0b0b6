import os
import pickle
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.running import drivecap, tiny_params

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# A test is slow if it uses one of these fixtures, lies in one of these files, or is marked so itself.
SLOW_FIXTURES = {
    "sample_folder",
    "shared_data",
    "tiny_encoder",
    "tiny_vlm",
    "colors",
    "ray_cluster",
    "browser",
}
LONGEST_FILES = [
    "library/test_migration*.py",
    "library/test_repair.py",
    "library/test_format_2.py",
    "pipelines/test_interruptions.py",
    "parallel/test_cluster_run.py",
    "test_installed.py",
    "models/test_real_weights.py",
    "perception/test_real_footage.py",
]
SLOW_FILES = [
    "app/*",
    "benchmarks/*",
    "cli/*",
    "evaluation/test_commands.py",
    "explanation/test_drawing.py",
    "geolocalization/test_commands.py",
    "library/*",
    "maneuvers/test_long_drives.py",
    "maneuvers/test_properties.py",
    "maneuvers/test_without_a_map.py",
    "models/test_encoders.py",
    "models/test_local_vlm.py",
    "parallel/test_workers.py",
    "perception/test_commands.py",
    "perception/test_dashcam.py",
    "perception/test_fixed_camera.py",
    "perception/test_stills.py",
    "perception/test_tracking.py",
    "pipelines/*",
    "scene/test_views.py",
    "searching/test_against_a_plain_evaluator.py",
    "sources/s3/*",
    "sources/sample/*",
    "sources/test_bags.py",
    "sources/test_batches.py",
    "sources/test_odd_*.py",
    "sources/test_readers.py",
    "test_api.py",
]

# These compare with the av2 package, which has no wheel for Python 3.13.
if sys.version_info >= (3, 13):
    collect_ignore = [
        "scene/test_against_av2.py",
        "sources/sample/test_sample.py",
        "explanation/test_drawing.py",
    ]


def pytest_configure():
    """Kedro sets up logging when first imported, and closes older handlers with pytest's streams in them."""
    os.environ.setdefault("KEDRO_LOGGING_CONFIG", str(Path(__file__).parents[1] / "conf" / "logging.yml"))
    import kedro.framework.project  # noqa: F401


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the slow tests. The longest files go first, so that none is left to run alone at the end."""
    for item in items:
        is_in_slow_file = any(item.path.match(f"tests/{pattern}") for pattern in LONGEST_FILES + SLOW_FILES)
        if is_in_slow_file or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
    items.sort(key=lambda item: not any(item.path.match(f"tests/{pattern}") for pattern in LONGEST_FILES))


@pytest.fixture(scope="session")
def shared_data():
    """The real test data, which lies beside the checkout and is never committed."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("DRIVECAP_REQUIRE_SHARED") else pytest.skip
        stop("needs the real test data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from tests.tiny_models import save_encoder

    return save_encoder(tmp_path_factory.mktemp("encoder") / "clip")


@pytest.fixture(scope="session")
def tiny_vlm(tmp_path_factory):
    from tests.tiny_models import save_vlm

    return save_vlm(tmp_path_factory.mktemp("vlm") / "smolvlm")


@pytest.fixture(scope="session")
def sample_folder(tmp_path_factory):
    """Seven synthetic drives, one of each maneuver. Copy it before changing it."""
    from drivecap.sources.sample.writing import SampleSettings, write_sample

    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder, SampleSettings(train_logs=4, val_logs=3, frame_rate_hz=2))
    return folder


@pytest.fixture
def library(tmp_path):
    from drivecap.library.opening import open_or_start

    return open_or_start(tmp_path / "library")


@pytest.fixture
def colors(monkeypatch):
    """Makes every search encoder one that sees red, green and blue."""
    from tests.videos import see_colors

    return see_colors(monkeypatch)


@pytest.fixture(scope="session", autouse=True)
def stand_ins_for_perception(tmp_path_factory):
    """Perception runs on every test's videos with models that see colors, and a cache of its own."""
    from tests.videos import ColorDetector, ColorEncoder

    detector = ColorDetector()
    with pytest.MonkeyPatch.context() as patch:
        assets = str(tmp_path_factory.mktemp("assets"))
        patch.setenv("HF_ASSETS_CACHE", assets)
        # With this set, no test asks Intel's host for its detector.
        patch.setenv("DRIVECAP_MODELS", os.environ.get("DRIVECAP_MODELS") or assets)
        patch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", assets)
        patch.setattr("drivecap.perception.observing.load_detector", lambda *_: detector)
        patch.setattr("drivecap.perception.observing.load_encoder", ColorEncoder)
        patch.setattr("drivecap.searching.ranking.second_opinion.SecondOpinion._vlm", None)
        yield detector


@pytest.fixture(scope="session", autouse=True)
def work_can_travel():
    """Most tests have too few logs to start workers, so this checks that their work could be sent to one."""
    from drivecap.parallel import local

    outcomes = local.outcomes

    def checked(work, items, with_model):
        if not with_model:
            pickle.dumps((work, items[:1]))
        return outcomes(work, items, with_model)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "outcomes", checked)
        yield


@pytest.fixture
def detector(stand_ins_for_perception):
    stand_ins_for_perception.seen = 0
    return stand_ins_for_perception


@pytest.fixture
def server():
    from tests.endpoint import serving

    yield from serving()


@pytest.fixture(scope="session")
def tiny(tiny_encoder, tiny_vlm):
    return tiny_params(tiny_encoder, tiny_vlm)


@pytest.fixture(scope="session")
def tiny_perception(tmp_path_factory, tiny_encoder):
    """The parameters for a command in another process, which the stand-ins do not reach."""
    from tests.tiny_models import save_detector

    values = {
        "detector.model": save_detector(tmp_path_factory.mktemp("detector")),
        "detector.pixels": 4096,
        "encoder.model": tiny_encoder,
        "encoder.loader": "open_clip",
        "int8": "false",
    }
    return ",".join(f"perception.{name}={value}" for name, value in values.items())


@pytest.fixture(scope="session")
def finished(tmp_path_factory, sample_folder, tiny):
    """A library on which every pipeline has run. Copy it before changing it."""
    library = tmp_path_factory.mktemp("finished") / "library"
    result = drivecap("run", sample_folder, "--library", library, "--params", tiny)
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith(f"The report is at {library / '08_reporting' / 'report.html'}\n")
    assert result.stdout.endswith(f"drivecap serve --library {library}\n")
    return library
