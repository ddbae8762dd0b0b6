# The paper's models and Table 4.5. docs/training.md lists where this differs from the paper.
encoder:
  model: timm/vit_large_patch14_clip_336.openai # its other backbone: timm/PE-Core-L-14-336

captioning:
  variants: [rules, vlm_only, default, enriched]
  kinds: [lane_change, cut_in, cut_out]
  template: complex
  max_tokens: 320
  vlm:
    model: Qwen/Qwen3-VL-30B-A3B-Instruct # its smaller model: Qwen/Qwen3-VL-2B-Instruct
    batch_size: 8

finetuning:
  variants: [default, enriched]
  mode: blocks
  pooling: mean
  hard_negatives: false
  rare_event_power: 0.0
  batch_size: 8
  temperature: 0.01
  loader_workers: 4
  augmentation:
    reverse_probability: 0.0

evaluation:
  common_queries: enriched
