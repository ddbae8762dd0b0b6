# A log, a video, or any folder above them, here or at an s3:// address. null: the built-in synthetic sample.
source: null

ray:
  address: null # HOST:PORT or auto: do the work on each log on that Ray cluster. null: on this machine
  gpus_per_model: 1 # where the cluster has any

sample:
  seed: 0
  train_logs: 7
  val_logs: 7
  frame_rate_hz: 5.0

clips:
  camera: ring_front_center
  window_s: 10.0
  stride_s: 1.0 # of a log's sliding windows; a video's clips do not overlap
  frames: 4
  frame_side_px: 768 # the longest side of a stored frame
  max_clips_per_log: null # spread evenly over the log

split: # for logs whose dataset does not have both train and val
  val_share: 0.2
  seed: 0

encoder: # the model to fine-tune: an open_clip repository or folder with safetensors weights
  model: timm/ViT-B-16-SigLIP
  precision: auto # bf16 where the processor has it; or bf16, fp32
