# The second part of the shipped model paper-b's training: give --from the model that paper-b-cpu makes.
version: 2
array: ula:8:0.5wl
seed: 1
samples: 70000000
network:
  both_ways: true
optimiser:
  name: muon
  loss: cross-entropy
  learning_rate: 0.0025
  weight_decay: 0.02
  batch: 4096
scenes:
  kind: paper
  sources: [0, 7]
  snr_db: [10, 10]
  set_size: null
  limit: 80
  level_db: [-4, 8]
  level_share: 0.5
  off_grid: 0.25
  neighbours: 0.15
departures:
  - Muon and AdamW with weight decay replace SGD, and a warm-up, a plateau and a linear fall replace Eq. 13.
  - Batches hold 4096 samples, not 800.
  - Cross-entropy replaces the squared error of Eq. 11.
  - Weights start from Glorot's distribution, and Z is multiplied by a constant.
  - There is no dropout.
  - Stages are 180, 200 and 220 wide and 4 deep; the paper's are 5 to 15 deep.
  - After 176 million samples of case B, every batch is drawn afresh, with the changes below.
  - In half the windows, the sources share a level from 6 to 18 dB.
  - In a quarter, they lie between whole degrees, and each label is shared between two bins.
  - Angles stay inside 80 degrees, and 15% of sources stand one to three degrees from another.
  - The read-out averages the outputs for a scene and for its mirror image.
