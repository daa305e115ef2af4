version: 1
kind: uca
elements: 4
readout:
  kind: field
  sizes: [0.106, 0.33]
  snapshots: [16, 1000000]
  bins: 64
  gates:
  - [16, 3.42]
  - [64, 2.7]
  - [500, 2.39]
  - [5000, 3.2]
  - [1000000, 1.16]
commands: [python train_model.py --array uca:4:0.25wl --samples 6000000]
samples_seen: 6000640
weights: 215732
scores: {validation_f: 0.8112, two_sigma_coverage: 0.9411}
recipe:
  version: 1
  array: uca:4:0.25wl
  seed: 0
  samples: 6000000
  minutes: null
  network:
    widths: [112, 112, 128]
    depth: 2
    bins: 64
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
sha256: a6071ac395a88dcb8c378e6a966d43091b1c1c3f8d2e0fa0c938ea28afc34fe8
