version: 2
kind: ula
elements: 8
readout: {kind: paper, spacing: 0.5, bins: 180, threshold: 0.375, sigma: 0.3025, both_ways: true}
commands: [python train_model.py --recipe paper-b-cpu, python train_model.py --from paper-b --recipe paper-b-levels]
samples_seen: 246001664
weights: 1107900
scores: {validation_f: 0.9037}
recipe:
  version: 2
  array: ula:8:0.5wl
  role: null
  seed: 1
  samples: 70000000
  minutes: null
  network:
    widths: [180, 200, 220]
    depth: 4
    bins: 180
    branch_dropout: 0.0
    stage_dropout: 0.0
    initialiser: glorot
    both_ways: true
    input_gain: 20.0
  optimiser: {name: muon, loss: cross-entropy, learning_rate: 0.0025, weight_decay: 0.02, batch: 4096}
  scenes:
    kind: paper
    sources: [0, 7]
    snr_db: [10.0, 10.0]
    limit: 80
    jitter: 0.0
    set_size: null
    level_db: [-4.0, 8.0]
    level_share: 0.5
    off_grid: 0.25
    neighbours: 0.15
    validation_snr_db: [15.0, 15.0]
    validation_jitter: 0.35
  departures: ['Muon and AdamW with weight decay replace SGD, and a warm-up, a plateau and a linear fall replace Eq. 13.',
    'Batches hold 4096 samples, not 800.', Cross-entropy replaces the squared error of Eq. 11., "Weights start from Glorot's
      distribution, and Z is multiplied by a constant.", There is no dropout., "Stages are 180, 200 and 220 wide and 4 deep;
      the paper's are 5 to 15 deep.", 'After 176 million samples of case B, every batch is drawn afresh, with the changes
      below.', 'In half the windows, the sources share a level from 6 to 18 dB.', 'In a quarter, they lie between whole degrees,
      and each label is shared between two bins.', 'Angles stay inside 80 degrees, and 15% of sources stand one to three degrees
      from another.', The read-out averages the outputs for a scene and for its mirror image.]
sha256: 6b4d576b718a4d9ad048efd0cdd303e347492ba17a5c3216591ecb00349f71db
