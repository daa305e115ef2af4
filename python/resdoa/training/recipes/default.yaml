# Field conditions, with the network sized to the array. Copy this file and add any key from docs/training.md.
version: 2
array: ula:8:0.5wl
seed: 0
network:
  depth: 2
optimiser:
  name: muon
  learning_rate: 0.005
  batch: 2048
scenes:
  kind: field
