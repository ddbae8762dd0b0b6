# Tracks from footage, for sources that have none. docs/video.md describes the method.
perception:
  enabled: true # false tracks nothing more; what a library has already stays in use
  detector:
    # auto is Intel's person-vehicle-bike-detection, or facebook/detr-resnet-50 where that cannot be had.
    model: auto # or one of those two, or any object detector of transformers, as a folder or on the hub
    pixels: 300000 # a frame is scaled to about this many; Intel's enlarges a small one by half at most
  encoder: # reads each vehicle's color and body, and mends the detector's class
    model: google/siglip2-base-patch16-224
    loader: transformers
    precision: auto
  int8: true # on a CPU, both models run in OpenVINO in 8 bits
  detections_per_s: 3.4 # boxes follow the picture's flow in between
  sure_score: 0.8 # a detection this sure begins a track; all detectors' scores are put on one scale
  mount: auto # or vehicle, or fixed
  field_of_view_deg: 80.0 # horizontal, of a dashcam that has no calibration
