version: 1
kind: uca
elements: 5
readout:
  kind: field
  sizes: [0.127, 0.426]
  snapshots: [16, 1000000]
  bins: 80
  gates:
  - [16, 5.06]
  - [64, 4.08]
  - [500, 3.26]
  - [5000, 3.72]
  - [1000000, 0.1]
commands: [python train_model.py --recipe uca5]
samples_seen: 100001792
weights: 169417
scores: {validation_f: 0.8285, two_sigma_coverage: 0.9408}
recipe:
  version: 1
  array: uca:5:0.28wl
  seed: 0
  samples: 100000000
  minutes: null
  network:
    widths: [96, 96, 112]
    depth: 2
    bins: 80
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
sha256: 2965ff40862a33b316cece5c8afc343aca07423826d47dad3e13f76dad3d99a4
