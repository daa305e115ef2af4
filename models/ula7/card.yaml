version: 1
kind: ula
elements: 7
readout:
  kind: field
  sizes: [0.1, 1.0]
  snapshots: [16, 1000000]
  bins: 112
  gates:
  - [16, 5.3]
  - [64, 4.51]
  - [500, 4.01]
  - [5000, 3.11]
  - [1000000, -1.51]
commands: [python train_model.py --array ula:7:0.5wl --samples 6000000]
samples_seen: 6000640
weights: 368563
scores: {validation_f: 0.8582, two_sigma_coverage: 0.9373}
recipe:
  version: 1
  array: ula:7:0.5wl
  seed: 0
  samples: 6000000
  minutes: null
  network:
    widths: [144, 144, 160]
    depth: 2
    bins: 112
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
sha256: f28202d87a2da8760970f5be74b23b5d45ac6e7677bac55a0bf0af878fbdca8b
