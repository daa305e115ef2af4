version: 2
kind: ula
elements: 7
readout:
  kind: field
  sizes: [0.1, 1.0]
  snapshots: [16, 1000000]
  bins: 112
  gates:
  - [16, 3.73]
  - [64, 3.12]
  - [500, 2.96]
  - [5000, 2.69]
  - [1000000, -1.24]
commands: [python train_model.py --array ula:7:0.5wl --samples 6000000, python train_model.py --from ula7 --samples 
    20000000]
samples_seen: 26001408
weights: 368563
scores: {validation_f: 0.8747, two_sigma_coverage: 0.9401}
recipe:
  version: 2
  array: ula:7:0.5wl
  role: null
  seed: 1
  samples: 20000000
  minutes: null
  network:
    widths: [144, 144, 160]
    depth: 2
    bins: 112
    branch_dropout: 0.0
    stage_dropout: 0.0
    initialiser: glorot
    both_ways: false
    input_gain: 1.0
  optimiser: {name: muon, loss: cross-entropy, learning_rate: 0.0015, weight_decay: 0.02, batch: 2048}
  scenes:
    kind: field
    sizes: null
    snapshots: [16, 1000000]
    snr_db: [-25.0, 65.0]
    max_sources: null
    empty: 0.08
    close_pair: 0.06
    echo: 0.18
    correlated_sources: 0.08
    oversampled: 0.22
    ideal: 0.33
    array_errors: 0.85
    rough: 0.0
    shadowing: 0.0
    nearby_metal: 0.0
    uneven_noise: 0.8
    ambient_noise: 0.1
    scatter: 0.62
    scatter_db: [-40.0, -3.0]
    weak_echo: 0.2
    near_field: 0.25
    elevation: 0.35
    smear: 0.15
    faults: 0.03
  departures: []
sha256: 07cd0e078470a6e1d38c8a2d59f40298402768f4e3de8c22f1af50c2bddf9fcd
