evaluation:
  labels: null # a CSV of true events, or of the kinds that each log holds
  tolerance_s: 2.0 # between an event and its label
  references: null # a CSV of your own captions
  common_queries: checked # the captions on which all models are compared
  bootstrap_samples: 1000
  report_clips: 40
  report_events: 24
  study: # the backbones of `drivecap reproduce`
    clip: timm/vit_large_patch14_clip_336.openai
    pe_core: timm/PE-Core-L-14-336
