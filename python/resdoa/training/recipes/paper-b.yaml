# Case B of Liu (2020), as written. The paper also tries depths 5 and 10.
# It gives only the first stage's width and says that the others grow: 360 and 720 are assumptions.
version: 2
array: ula:8:0.5wl
samples: 1600000000  # 2,000,000 steps; --minutes or --samples scales the schedule to a shorter run
network:
  widths: [180, 360, 720]
  depth: 15
  bins: 180
  branch_dropout: 0.1
  stage_dropout: 0.5
  initialiser: paper
optimiser:
  name: sgd
  loss: squared-error
  learning_rate: 0.1
  weight_decay: 0
  batch: 800
scenes:
  kind: paper
  sources: [0, 7]
  snr_db: [10, 10]
  set_size: 4000000
  validation_snr_db: [15, 15]
  validation_jitter: 0.35
