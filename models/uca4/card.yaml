version: 2
kind: uca
elements: 4
readout:
  kind: field
  sizes: [0.106, 0.33]
  snapshots: [16, 1000000]
  bins: 64
  gates:
  - [16, 3.51]
  - [64, 4.64]
  - [500, 3.98]
  - [5000, 4.58]
  - [1000000, 0.18]
commands: [python train_model.py --array uca:4:0.25wl --samples 6000000, python train_model.py --from uca4 --samples 
    20000000]
samples_seen: 26001408
weights: 215732
scores: {validation_f: 0.8041, two_sigma_coverage: 0.9306}
recipe:
  version: 2
  array: uca:4:0.25wl
  role: null
  seed: 1
  samples: 20000000
  minutes: null
  network:
    widths: [112, 112, 128]
    depth: 2
    bins: 64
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
sha256: 98d21b71dcde5e422edc81b7b92704ad266b411d842dfb5cba74c4803f111e6a
