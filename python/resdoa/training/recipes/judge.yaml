# The shipped judge, which serves every array. With --array, it is tuned to that one instead.
version: 2
array: any
role: judge
samples: 120000000
network:
  widths: [96]
  depth: 3
optimiser:
  learning_rate: 0.005
  weight_decay: 0.01
  batch: 4096
scenes:
  kind: field
  snapshots: [8, 1000000]
