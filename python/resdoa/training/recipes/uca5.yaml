# Makes the shipped model for the KrakenSDR's circle. It is narrower than the default, for speed, and so trains longer.
version: 2
array: uca:5:0.28wl
samples: 100000000
network:
  widths: [96, 96, 112]
