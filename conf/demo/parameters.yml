# For `make demo`: the sample with dates and positions, and only two of the six variants of captions.
sample:
  dated: true

captioning:
  variants: [rules, checked]
