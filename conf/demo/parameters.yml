# For `make demo`: the sample with dates and positions, and without the two slow captions that only serve as baselines.
sample:
  dated: true

captioning:
  variants: [rules, vlm_only, checked, concise]
