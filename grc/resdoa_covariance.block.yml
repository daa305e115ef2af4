# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_covariance
label: Array Covariance
category: '[resdoa]/Direction Finding/Parts'
flags: [python]

parameters:
  - id: channels
    label: Channels
    dtype: int
    default: '8'
  - id: snapshots
    label: Snapshots
    dtype: int
    default: '500'
  - id: overlap
    label: Overlap
    dtype: int
    default: '0'
    hide: ${ 'part' if overlap == 0 else 'none' }
  - id: averaging
    label: Averaging
    dtype: int
    default: '1'
    hide: ${ 'part' if averaging == 1 else 'none' }
  - id: remove_dc
    label: Remove DC
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: real
    default: 'samp_rate'
    hide: part
  - id: frequency
    label: Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'part' if frequency == 0 else 'none' }

inputs:
  - domain: stream
    dtype: complex
    multiplicity: ${ channels }
  - domain: message
    id: command
    optional: true

outputs:
  - label: R
    domain: stream
    dtype: complex
    vlen: ${ channels ** 2 }

asserts:
  - ${ 2 <= channels <= 64 }
  - ${ snapshots >= 1 }
  - ${ 0 <= overlap < snapshots }
  - ${ averaging >= 1 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.covariance(
        channels=${channels},
        snapshots=${snapshots},
        overlap=${overlap},
        averaging=${averaging},
        remove_dc=${remove_dc},
        sample_rate=${sample_rate},
        frequency=${frequency},
    )
  callbacks:
    - set_frequency(${frequency})

documentation: |-
  One covariance matrix R = X X^H / T for each window. No window spans a retune or a gap in rx_time.

  Inputs:
      in: one stream an element, in order.
      command: freq in Hz.

  Outputs:
      R: L x L complex values, row after row, with windows tags that give each window's position, time and
          frequency.

  Parameters:
      Channels: number of streams, L.
      Snapshots: samples in a window, 16 or more.
      Overlap: samples that each window shares with the next.
      Averaging: consecutive windows in each covariance.
      Remove DC: slowly remove each receiver's DC offset, which would otherwise be a source.
      Sample Rate (Hz): for streams with no rx_rate tag; 0 if unknown.
      Frequency (Hz): tuned frequency in Hz, for streams with no rx_freq tag; 0 if not needed.

file_format: 1
