version: 1
array: ula:2:0.5wl
samples: 100000
network: {widths: [16], depth: 1, bins: 16}
optimiser: {batch: 256, learning_rate: 0.01}
scenes: {snapshots: [500, 500]}
