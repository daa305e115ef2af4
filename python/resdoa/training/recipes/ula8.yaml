# Makes the shipped proposer for a line of eight. It is narrow, for speed, and leaves rough antennas to the judge.
version: 2
array: ula:8:0.5wl
samples: 50000000
network:
  widths: [64, 64, 80]
scenes:
  ideal: 0.35
  rough: 0.05
  shadowing: 0.02
  nearby_metal: 0.02
