version: 1
kind: ula
elements: 8
readout:
  kind: field
  sizes: [0.1, 1.0]
  snapshots: [16, 1000000]
  bins: 128
  gates:
  - [16, 3.64]
  - [64, 3.33]
  - [500, 4.11]
  - [5000, 3.51]
  - [1000000, -2.64]
commands: [python train_model.py --recipe ula8]
samples_seen: 80001024
weights: 245832
scores: {validation_f: 0.8778, two_sigma_coverage: 0.9361}
recipe:
  version: 1
  array: ula:8:0.5wl
  seed: 0
  samples: 80000000
  minutes: null
  network:
    widths: [112, 112, 128]
    depth: 2
    bins: 128
    branch_dropout: 0.0
    stage_dropout: 0.0
    initialiser: glorot
    input_gain: 1.0
  optimiser: {name: muon, loss: cross-entropy, learning_rate: 0.005, weight_decay: 0.02, batch: 2048}
  scenes:
    kind: field
    sizes: null
    snapshots: [16, 1000000]
    snr_db: [-25, 65]
    max_sources: null
    empty: 0.08
    close_pair: 0.06
    echo: 0.18
    correlated_sources: 0.08
    oversampled: 0.22
    ideal: 0.33
    array_errors: 0.85
    uneven_noise: 0.8
    ambient_noise: 0.1
    scatter: 0.62
    scatter_db: [-40, -3]
    weak_echo: 0.2
    near_field: 0.25
    elevation: 0.35
    smear: 0.15
    faults: 0.03
  departures: []
sha256: 2582fccc8f8219e38f8981f863bd42a4c1987e6c4900909bd91b65ab1499467c
