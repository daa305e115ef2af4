version: 2
kind: ula
elements: 8
readout:
  kind: field
  sizes: [0.1, 1.0]
  snapshots: [16, 1000000]
  bins: 128
  gates:
  - [16, 4.67]
  - [64, 3.53]
  - [500, 2.93]
  - [5000, 4.14]
  - [1000000, -1.41]
commands: [python train_model.py --recipe ula8]
samples_seen: 50001920
weights: 99192
scores: {validation_f: 0.8688, two_sigma_coverage: 0.9378}
recipe:
  version: 2
  array: ula:8:0.5wl
  role: null
  seed: 0
  samples: 50000000
  minutes: null
  network:
    widths: [64, 64, 80]
    depth: 2
    bins: 128
    branch_dropout: 0.0
    stage_dropout: 0.0
    initialiser: glorot
    both_ways: false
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
    echo: 0.17
    correlated_sources: 0.08
    oversampled: 0.22
    ideal: 0.35
    array_errors: 0.85
    rough: 0.05
    shadowing: 0.02
    nearby_metal: 0.02
    uneven_noise: 0.8
    ambient_noise: 0.1
    scatter: 0.62
    scatter_db: [-40, -3]
    weak_echo: 0.16
    near_field: 0.25
    elevation: 0.25
    smear: 0.15
    faults: 0.05
  departures: []
sha256: 3ce2597ad2cc9e6bbd8b96ba7453089a44d27f27e9e8fe5b4e1587ef94c74277
