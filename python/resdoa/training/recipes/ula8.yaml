# Makes the shipped model for a line of eight. It is narrower than the default, for speed, and so trains longer.
version: 2
array: ula:8:0.5wl
samples: 80000000
network:
  widths: [112, 112, 128]
