finetuning:
  variants: null # the caption variants to train on; null: all that captioning.variants names
  include_rendered: false # train on rendered clips even when there are camera clips
  mode: cached # cached: small heads on stored features. blocks: the encoder's later blocks too
  pooling: temporal # temporal: aware of order and place. mean: the average of the frames
  hard_negatives: true
  rare_event_power: 0.5 # 0: every clip once an epoch. 1: every kind equally often
  frozen_image_blocks: 8 # blocks mode; the embeddings are always frozen
  frozen_text_blocks: 8
  epochs: 20
  batch_size: 32 # for each process
  learning_rate: 5.0e-6 # of the encoder's blocks
  head_learning_rate: 1.0e-3
  weight_decay: 0.01
  warmup_share: 0.05
  max_gradient_norm: 1.0
  temperature: 0.02
  seed: 0
  augmentation: # cached mode uses the first two alone
    flip_probability: 0.5
    reverse_probability: 0.5 # of playing backward a clip whose one maneuver has an exact opposite
    brightness: 0.3
    contrast: 0.3
    saturation: 0.0
    rotation_deg: 5.0
    smallest_crop: 0.9 # the least share of a frame's side that is kept
  gradient_checkpointing: false
  loader_workers: 0
  save_every_s: 60.0 # the most training that an interruption costs

# The model of tracks and camera motion, which the pipeline `motion` trains on generated drives.
motion:
  drives: 20000 # of 12 s, each with its own camera
  sentences: 30000
  epochs: 10
  batch_size: 512
  learning_rate: 3.0e-3
  weight_decay: 0.05
  warmup_share: 0.05
  max_gradient_norm: 1.0
  seed: 0
  loader_workers: 0
  save_every_s: 60.0
