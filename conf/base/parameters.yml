# A log, a video, or any folder above them, here or at an s3:// address. null: the built-in synthetic sample.
source: null

selection: # in place of a source: caption and train on just these moments of the library
  collection: null # the name of a saved collection
  search: null # or the words of a search

ray:
  address: null # HOST:PORT or auto: do the work on each log on that Ray cluster. null: on this machine
  gpus_per_model: 1 # where the cluster has any

ros: # only for bags in which several topics could serve. null: topics are found by their type
  ego_topic: null # Odometry, TF, NavSatFix, PoseStamped or PoseWithCovarianceStamped
  objects_topic: null # TrackedObjects, PredictedObjects or Detection3DArray
  camera_topic: null # the Image or CompressedImage of the front camera
  ego_frame: null # the car's frame in TF, if it is not base_link

sample:
  seed: 0
  train_logs: 7
  val_logs: 7
  frame_rate_hz: 5.0
  varied: false # far more kinds of traffic, camera, texture and event, for a model that carries over
  dated: false # give each drive a made-up date, and a position at sea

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
