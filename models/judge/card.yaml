version: 2
kind: any
elements: null
readout: {kind: judge, gate: 5.67}
commands: [python train_model.py --recipe judge --samples 18000000]
samples_seen: 18001920
weights: 66062
scores: {validation_f: 0.9114}
recipe:
  version: 2
  array: any
  role: judge
  seed: 0
  samples: 18000000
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
    echo: 0.18
    correlated_sources: 0.08
    oversampled: 0.22
    ideal: 0.33
    array_errors: 0.85
    rough: 0.27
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
sha256: ec0f8cb31fbe7bf34b395747e8039d4814e34221b3bdeed135788531f5e645fb
