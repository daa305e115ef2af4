version: 1
kind: ula
elements: 2
readout:
  kind: field
  sizes: [0.1, 1.0]
  snapshots: [500, 500]
  bins: 16
  gates:
  - [500, 0.79]
commands: [python train_model.py --recipe recipe.yaml]
samples_seen: 100096
weights: 1446
scores: {validation_f: 0.9093, two_sigma_coverage: 0.9506}
recipe:
  version: 1
  array: ula:2:0.5wl
  seed: 0
  samples: 100000
  minutes: null
  network:
    widths: [16]
    depth: 1
    bins: 16
    branch_dropout: 0.0
    stage_dropout: 0.0
    initialiser: glorot
    input_gain: 1.0
  optimiser: {name: muon, loss: cross-entropy, learning_rate: 0.01, weight_decay: 0.02, batch: 256}
  scenes:
    kind: field
    sizes: null
    snapshots: [500, 500]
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
sha256: 4edba24f3aa066fd75eaf1a941c65bc45dc9c578792677c5c8459ec6fa67b027
