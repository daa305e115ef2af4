version: 1
kind: ula
elements: 2
readout:
  kind: field
  sizes: [0.1, 1.0]
  snapshots: [16, 1000000]
  bins: 48
  gates:
  - [16, 2.46]
  - [64, 2.17]
  - [500, 0.68]
  - [5000, 0.31]
  - [1000000, 0.7]
commands: [python train_model.py --array ula:2:0.5wl --samples 2000000]
samples_seen: 2000896
weights: 112862
scores: {validation_f: 0.9112, two_sigma_coverage: 0.9421}
recipe:
  version: 1
  array: ula:2:0.5wl
  seed: 0
  samples: 2000000
  minutes: null
  network:
    widths: [80, 80, 96]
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
sha256: 65be1e08e65692ab1afcde4342c86b1bec0f4bc72a87d321d502c3f432f63943
