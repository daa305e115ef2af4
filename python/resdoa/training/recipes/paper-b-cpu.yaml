# Case B of Liu (2020) for hours on a CPU instead of twenty GPU-hours. The first part of paper-b's training.
version: 2
array: ula:8:0.5wl
samples: 176000000
network:
  widths: [180, 200, 220]
  depth: 4
  bins: 180
  input_gain: 20
optimiser:
  name: muon
  loss: cross-entropy
  learning_rate: 0.005
  weight_decay: 0.05
  batch: 4096
scenes:
  kind: paper
  sources: [0, 7]
  snr_db: [10, 10]
  set_size: 4000000
departures:
  - Muon and AdamW with weight decay replace SGD, and a warm-up, a plateau and a linear fall replace Eq. 13.
  - Batches hold 4096 samples, not 800.
  - Cross-entropy replaces the squared error of Eq. 11.
  - Weights start from Glorot's distribution, and Z is multiplied by a constant.
  - There is no dropout.
  - Stages are 180, 200 and 220 wide and 4 deep; the paper's are 5 to 15 deep.
