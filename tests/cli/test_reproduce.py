import re

from drivecap.sources import find_sources
from drivecap.sources.sample.writing import read_drive, true_events
from tests.running import drivecap, read
from tests.tiny_models import save_encoder, save_vlm


def test_the_study_prints_our_figures_beside_the_papers(sample_folder, tiny_encoder, tmp_path):
    labels, library = tmp_path / "my ${labels}, v=2.csv", tmp_path / "library"
    true_events({s.log_id: read_drive(s.path) for s in find_sources(sample_folder)}).to_csv(
        labels, index=False
    )
    params = [
        f"evaluation.study.clip={tiny_encoder}",
        f"evaluation.study.pe_core={save_encoder(tmp_path / 'pe', 'pe_core')}",
        f"captioning.vlm.model={save_vlm(tmp_path / 'qwen', 'qwen3_vl_moe')},captioning.max_tokens=9",
        "finetuning.epochs=1,finetuning.frozen_image_blocks=1,finetuning.frozen_text_blocks=1",
        "finetuning.loader_workers=0,evaluation.bootstrap_samples=10",
    ]
    result = drivecap(
        "reproduce", sample_folder, "--labels", labels, "--library", library, "--params", ",".join(params)
    )
    assert result.exit_code == 0, result.output
    text = re.sub(" +", " ", result.stdout)
    assert "Trained on 4 logs and scored on 3, with synthetic camera frames." in text
    assert "50 m cut_in 1.000 / 0.923 1.000 / 1.000 1.000 / 0.857 0 / 0 0 / 3" in text

    scores = read(library, "retrieval_scores").query(
        "not masked and metric == 'recall_at_1' and direction == 'text_to_video' and kind == 'all'"
    )
    ours = scores.set_index(["model", "queries"])["value"]
    clip = f"{ours['default', 'default']:.3f} / 0.520 {ours['enriched', 'enriched']:.3f} / 0.829"
    assert re.search(rf"recall_at_1 text_to_video all {clip} [\d.]+ / - [\d.]+ / -", text)
    assert f"recall_at_1 text_to_video {ours['zero-shot', 'enriched']:.3f} / 0.250 " in text
    assert len(list(library.glob("06_models/*/weights.safetensors"))) == 4


def test_a_missing_backbone_or_labels_file_shows_before_any_work(sample_folder, tmp_path):
    command = ["reproduce", sample_folder, "--library", tmp_path / "library"]
    assert "no file at" in drivecap(*command, "--labels", tmp_path / "typo.csv").stderr
    assert (
        "has no open_clip_config"
        in drivecap(*command, "--params", f"evaluation.study.pe_core={tmp_path}").stderr
    )
    assert not (tmp_path / "library").exists()
