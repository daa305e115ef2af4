version: 2
kind: any
elements: null
readout:
  kind: judge
  gates:
  - [2, 3.53]
  - [3, 2.58]
  - [4, 4.29]
  - [5, 5.1]
  - [8, 3.62]
  - [12, 2.14]
commands: [python train_model.py --recipe judge --samples 30000000]
samples_seen: 30003200
weights: 66062
scores: {validation_f: 0.897}
recipe:
  version: 2
  array: any
  role: judge
  seed: 0
  samples: 30000000
  minutes: null
  network:
    widths: [96]
    depth: 3
    bins: null
    branch_dropout: 0.0
    stage_dropout: 0.0
    initialiser: glorot
    input_gain: 1.0
  optimiser: {name: muon, loss: cross-entropy, learning_rate: 0.005, weight_decay: 0.01, batch: 4096}
  scenes:
    kind: field
    sizes: null
    snapshots: [8, 1000000]
    snr_db: [-25, 65]
    max_sources: null
    empty: 0.08
    close_pair: 0.06
    echo: 0.14
    correlated_sources: 0.08
    oversampled: 0.22
    ideal: 0.25
    array_errors: 0.85
    rough: 0.45
    nearby_metal: 0.1
    uneven_noise: 0.8
    ambient_noise: 0.1
    scatter: 0.62
    scatter_db: [-40, -3]
    weak_echo: 0.2
    near_field: 0.25
    elevation: 0.25
    smear: 0.15
    faults: 0.05
  departures: []
sha256: 58bd842f4d6b3d7e67e46282c39c4a8e0a83790bfff22e7e7ac3419b5be37a42
