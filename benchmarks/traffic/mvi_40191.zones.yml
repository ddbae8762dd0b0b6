# The two inner lanes of each carriageway. The others leave the picture too early for a second line.
lines:
  left far: [[0.3, 0.4], [0.52, 0.4]]
  left near: [[0.16, 0.62], [0.48, 0.62]]
  right near: [[0.6, 0.62], [0.94, 0.62]]
  right far: [[0.57, 0.4], [0.83, 0.4]]
