from click.testing import CliRunner

from drivecap.cli import main
from tests.running import drivecap
from tests.videos import write_road


class Recorder:
    def __init__(self):
        self.requests = []

    def stream(self, request):
        assert all(path.exists() for path in request.pictures)
        self.requests.append(request)
        yield from (" Answer", f" {len(self.requests)}\x1b.")


def test_the_model_gets_frame_times_known_events_and_the_earlier_turns(sample_folder, monkeypatch):
    vlm = Recorder()
    monkeypatch.setattr("drivecap.models.vlm.load_vlm", lambda *_: vlm)
    log = sample_folder / "train" / "synthetic-0-0000"
    arguments = ["ask", str(log), "What happens?", "--start", "2", "--end", "8", "--chat"]
    assert CliRunner().invoke(main, arguments, input="Why?\n").stdout == "Answer 1.\nAnswer 2.\n"
    first, second = vlm.requests
    assert first.labels == tuple(f"Frame at {second + 0.5} s:" for second in range(2, 8))
    assert "A bus cuts in from the left" in first.question and first.question.endswith("What happens?")
    assert (second.earlier, second.question) == (((first.question, "Answer 1."),), "Why?\n")


def test_a_video_is_answered_by_a_local_model_and_mistakes_are_named(tiny_vlm, tmp_path):
    video, params = write_road(tmp_path / "a.mp4"), f"models.vlms.tiny.model={tiny_vlm},ask.max_tokens=20"
    result = drivecap("ask", video, "What happens?", "--vlm", "tiny", "--params", params)
    assert result.exit_code == 0 and result.stdout.strip()
    assert "lasts 12.0 s" in drivecap("ask", video, "What?", "--start", 30).stderr
    assert "There is no VLM named 'gpt'" in drivecap("ask", video, "What?", "--vlm", "gpt").stderr
