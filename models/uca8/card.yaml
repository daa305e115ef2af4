version: 1
kind: uca
elements: 8
readout:
  kind: field
  sizes: [0.195, 0.654]
  snapshots: [16, 1000000]
  bins: 128
  gates:
  - [16, 4.8]
  - [64, 5.47]
  - [500, 5.84]
  - [5000, 4.82]
  - [1000000, 1.0]
commands: [python train_model.py --array uca:8:0.5wl --samples 7000000]
samples_seen: 7000064
weights: 456984
scores: {validation_f: 0.802, two_sigma_coverage: 0.9336}
recipe:
  version: 1
  array: uca:8:0.5wl
  seed: 0
  samples: 7000000
  minutes: null
  network:
    widths: [160, 160, 176]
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
sha256: c5c81ae10dfbb347d4c113dba87c3013e299ba1a6a11446760206373c6142c5c
