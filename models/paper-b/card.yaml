version: 1
kind: ula
elements: 8
readout: {kind: paper, spacing: 0.5, bins: 180, threshold: 0.4, sigma: 0.4133}
commands: [python train_model.py --recipe paper-b-cpu]
samples_seen: 176001024
weights: 1107900
scores: {validation_f: 0.7304}
recipe:
  version: 1
  array: ula:8:0.5wl
  seed: 0
  samples: 176000000
  minutes: null
  network:
    widths: [180, 200, 220]
    depth: 4
    bins: 180
    branch_dropout: 0.0
    stage_dropout: 0.0
    initialiser: glorot
    input_gain: 20.0
  optimiser: {name: muon, loss: cross-entropy, learning_rate: 0.005, weight_decay: 0.05, batch: 4096}
  scenes:
    kind: paper
    sources: [0, 7]
    snr_db: [10.0, 10.0]
    limit: 90
    jitter: 0.0
    set_size: 4000000
    validation_snr_db: [15.0, 15.0]
    validation_jitter: 0.35
  departures: ['Muon and AdamW with weight decay replace SGD, and a warm-up, a plateau and a linear fall replace Eq. 13.',
    'Batches hold 4096 samples, not 800.', Cross-entropy replaces the squared error of Eq. 11., "Weights start from Glorot's
      distribution, and Z is multiplied by a constant.", There is no dropout., "Stages are 180, 200 and 220 wide and 4 deep;
      the paper's are 5 to 15 deep."]
sha256: be20294897ecce014e6323f027792599647d827b3abff01a0ce4b94d04e70bd1
