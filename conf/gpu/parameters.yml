# For one GPU with about 24 GB.
encoder:
  model: timm/vit_large_patch14_clip_336.openai

captioning:
  variants: [rules, checked, concise]
  max_tokens: 120
  vlm:
    model: Qwen/Qwen3-VL-4B-Instruct

finetuning:
  variants: [concise]
  mode: blocks
  batch_size: 16
  temperature: 0.01
  gradient_checkpointing: true
  loader_workers: 4

evaluation:
  common_queries: concise
