version: 1
kind: uca
elements: 5
readout:
  kind: field
  sizes: [0.127, 0.426]
  snapshots: [16, 1000000]
  bins: 80
  gates:
  - [16, 4.91]
  - [64, 5.25]
  - [500, 4.53]
  - [5000, 3.76]
  - [1000000, -0.64]
commands: [python train_model.py --array uca:5:0.28wl --samples 14000000]
samples_seen: 14000128
weights: 282249
scores: {validation_f: 0.8239, two_sigma_coverage: 0.9365}
recipe:
  version: 1
  array: uca:5:0.28wl
  seed: 0
  samples: 14000000
  minutes: null
  network:
    widths: [128, 128, 144]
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
sha256: da2f00ba552c64d084edabe4dc0d8f719ddf3c524b74771aa62e04d8c09a7ea3
