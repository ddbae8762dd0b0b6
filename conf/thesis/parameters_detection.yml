# Table 3.1 of the paper, where it differs from base. Its d_min is both the range and the least look-ahead.
detection:
  range_m: 30.0
  look_ahead:
    min_m: 30.0
