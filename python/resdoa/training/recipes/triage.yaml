# The shipped triage, which serves every array. It learns from the shipped judge and proposers, so it is trained last.
version: 2
array: any
role: triage
samples: 48000000
network:
  widths: [64]
  depth: 2
optimiser:
  learning_rate: 0.005
  weight_decay: 0.01
  batch: 4096
scenes:
  kind: field
  snapshots: [8, 1000000]
