import sys
from pathlib import Path

import pytest
import yaml

from drivecap.errors import InputError
from drivecap.maneuvers import DetectionSettings, detect, rules_fingerprint
from tests.maneuvers.built import found, scene
from tests.maneuvers.cases import CRUISE, HIGHWAY, RIGHT, SHIFT, SHOWN

ROOT = Path(__file__).parents[2]


def parameters(environment):
    return yaml.safe_load((ROOT / "conf" / environment / "parameters_detection.yml").read_text())["detection"]


def test_base_parameters_are_every_default():
    assert parameters("base") == DetectionSettings().model_dump(mode="json")


def test_thesis_parameters_shorten_the_range():
    far = scene(HIGHWAY, CRUISE, a=CRUISE + 35 + RIGHT * (1 - SHIFT))
    assert found(far) == found(SHOWN["cut_in"].scene, **parameters("thesis")) == [("cut_in", "a", "right")]
    assert found(far, **parameters("thesis")) == []


def test_a_range_beyond_the_look_ahead_still_reaches():
    assert found(scene(HIGHWAY, CRUISE, a=CRUISE + 155 + RIGHT * (1 - SHIFT)), "cut_in", range_m=160)


def test_thresholds_out_of_order_are_refused():
    with pytest.raises(InputError, match="inside_widths must not exceed outside_widths"):
        DetectionSettings.parse({"crossing": {"inside_widths": 0.7}})


def test_another_viewpoint():
    built = SHOWN["overtake"].scene
    assert found(built, viewpoint="a") == [("overtaken", "recording_car", "left")]
    assert found(SHOWN["cut_in"].scene, viewpoint="a") == [("lane_change", "ego", "left")]
    with pytest.raises(InputError, match="no track nobody"):
        found(built, viewpoint="nobody")


@pytest.fixture
def own_module(tmp_path, monkeypatch, request):
    """Writes a module into the working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)
    name = f"rules_{abs(hash(request.node.name))}"

    def write(source):
        (tmp_path / f"{name}.py").write_text(source)
        return name

    yield write
    sys.modules.pop(name, None)


def test_the_documented_rule_runs_and_is_measured(own_module):
    source = (ROOT / "docs" / "events.md").read_text().split("```python\n# my_rules.py\n")[1].split("```")[0]
    settings = DetectionSettings.parse({"rules": f"{own_module(source)}:tailgating"})
    (event,) = detect(scene(HIGHWAY, CRUISE, a=CRUISE + 8, b=CRUISE + 30), settings).itertuples()
    assert (event.kind, event.track_id, event.distance_m) == ("tailgating", "a", 8)
    assert event.headway_s == pytest.approx(0.33, abs=0.01)


def test_fingerprint_follows_the_source(own_module):
    settings = DetectionSettings(rules=(own_module("LIMIT = 1\ndef rule(drive): return []") + ":rule",))
    before = rules_fingerprint(settings)
    assert before == rules_fingerprint(settings) != rules_fingerprint(DetectionSettings())
    own_module("LIMIT = 2\ndef rule(drive): return []")
    assert rules_fingerprint(settings) != before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no_colon", "module:function"),
        ("not_a_module:rule", "cannot be imported"),
        ("math:pi", "no function pi"),
    ],
)
def test_a_bad_rule_name_is_one_sentence(name, message):
    with pytest.raises(InputError, match=message):
        rules_fingerprint(DetectionSettings(rules=(name,)))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", "failed .ZeroDivisionError"),
        ("return ['cut_in']", "must give"),
        ("return [Event('mine', float('nan'))]", "not valid"),
        ("return [Event('mine', 'soon')]", "not valid"),
        ("return [Event('mine', 1.0, 'nobody')]", "not in the log"),
    ],
)
def test_a_faulty_rule_is_named(own_module, body, message):
    name = own_module(f"from drivecap.maneuvers import Event\ndef rule(drive): {body}")
    with pytest.raises(InputError, match=message):
        detect(SHOWN["cut_in"].scene, DetectionSettings(rules=(f"{name}:rule",)))
