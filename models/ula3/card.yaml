version: 1
kind: ula
elements: 3
readout:
  kind: field
  sizes: [0.1, 1.0]
  snapshots: [16, 1000000]
  bins: 48
  gates:
  - [16, 2.8]
  - [64, 2.46]
  - [500, 2.08]
  - [5000, 2.05]
  - [1000000, 0.51]
commands: [python train_model.py --array ula:3:0.5wl --samples 3000000]
samples_seen: 3000320
weights: 158719
scores: {validation_f: 0.8492, two_sigma_coverage: 0.9443}
recipe:
  version: 1
  array: ula:3:0.5wl
  seed: 0
  samples: 3000000
  minutes: null
  network:
    widths: [96, 96, 112]
    depth: 2
    bins: 48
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
sha256: 558cdf7623434655ac92e9b24edefb1cc14fdfb767732e23eb5a4f8060738eb1
