version: 2
kind: any
elements: null
readout: {kind: judge}
commands: [python train_model.py --recipe judge]
samples_seen: 120000512
weights: 66062
scores: {validation_f: 0.9188}
recipe:
  version: 2
  array: any
  role: judge
  seed: 0
  samples: 120000000
  minutes: null
  network:
    widths: [96]
    depth: 3
    bins: null
    branch_dropout: 0.0
    stage_dropout: 0.0
    initialiser: glorot
    both_ways: false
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
    echo: 0.17
    correlated_sources: 0.08
    oversampled: 0.22
    ideal: 0.25
    array_errors: 0.85
    rough: 0.38
    shadowing: 0.3
    nearby_metal: 0.1
    uneven_noise: 0.8
    ambient_noise: 0.1
    scatter: 0.62
    scatter_db: [-40, -3]
    weak_echo: 0.16
    near_field: 0.25
    elevation: 0.25
    smear: 0.15
    faults: 0.05
  departures: []
sha256: d27bff10e0f1f7bc3772123c920c831643c56f920659604dea3ec66f163a1620
