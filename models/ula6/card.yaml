version: 2
kind: ula
elements: 6
readout:
  kind: field
  sizes: [0.1, 1.0]
  snapshots: [16, 1000000]
  bins: 96
  gates:
  - [16, 3.68]
  - [64, 2.79]
  - [500, 3.04]
  - [5000, 2.41]
  - [1000000, -0.04]
commands: [python train_model.py --array ula:6:0.5wl --samples 6000000, python train_model.py --from ula6 --samples 
    20000000]
samples_seen: 26001408
weights: 290414
scores: {validation_f: 0.8676, two_sigma_coverage: 0.9349}
recipe:
  version: 2
  array: ula:6:0.5wl
  role: null
  seed: 1
  samples: 20000000
  minutes: null
  network:
    widths: [128, 128, 144]
    depth: 2
    bins: 96
    branch_dropout: 0.0
    stage_dropout: 0.0
    initialiser: glorot
    both_ways: false
    input_gain: 1.0
  optimiser: {name: muon, loss: cross-entropy, learning_rate: 0.0015, weight_decay: 0.02, batch: 2048}
  scenes:
    kind: field
    sizes: null
    snapshots: [16, 1000000]
    snr_db: [-25.0, 65.0]
    max_sources: null
    empty: 0.08
    close_pair: 0.06
    echo: 0.18
    correlated_sources: 0.08
    oversampled: 0.22
    ideal: 0.33
    array_errors: 0.85
    rough: 0.0
    shadowing: 0.0
    nearby_metal: 0.0
    uneven_noise: 0.8
    ambient_noise: 0.1
    scatter: 0.62
    scatter_db: [-40.0, -3.0]
    weak_echo: 0.2
    near_field: 0.25
    elevation: 0.35
    smear: 0.15
    faults: 0.03
  departures: []
sha256: e45d97901dd1cfe9ca8848d9331e8ad3d2d204db76225f2b7e11c56f6ee15812
