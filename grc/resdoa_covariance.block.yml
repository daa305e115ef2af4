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
    hide: ${ 'all' if window_seconds else 'none' }
  - id: window_seconds
    label: Window (s)
    dtype: raw
    default: None
    hide: ${ 'none' if window_seconds else 'part' }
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
    dtype: raw
    default: 'samp_rate'
    hide: part
  - id: frequency
    label: Frequency (Hz)
    dtype: raw
    default: None
    hide: ${ 'none' if frequency else 'part' }
  - id: bandwidth
    label: Channel Width (Hz)
    dtype: raw
    default: None
    hide: ${ 'none' if bandwidth else 'part' }
  - id: offset
    label: Channel Offset (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if bandwidth else 'part' }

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
  - ${ overlap >= 0 and (bool(window_seconds) or overlap < snapshots) }
  - ${ not window_seconds or window_seconds > 0 }
  - ${ averaging >= 1 }
  - ${ not bandwidth or 0 < bandwidth <= (sample_rate or bandwidth) }
  - ${ offset == 0 or bool(bandwidth) }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.covariance(
        channels=${channels},
        snapshots=${snapshots},
        window_seconds=${window_seconds},
        overlap=${overlap},
        averaging=${averaging},
        remove_dc=${remove_dc},
        sample_rate=${sample_rate},
        frequency=${frequency},
        bandwidth=${bandwidth},
        offset=${offset},
    )
  callbacks:
    - set_frequency(${frequency})
    - set_offset(${offset})
    - set_bandwidth(${bandwidth})

documentation: |-
  One covariance matrix R = X X^H / T for each window. No window spans a retune or a gap in rx_time.

  Inputs:
  • in: one stream an element, in order.
  • command: freq, offset or bandwidth in Hz.

  Outputs:
  • R: L x L complex values, row after row, with windows tags that give each window's place, time, frequency and independent samples.

  Parameters:
  • Channels: number of streams, L.
  • Snapshots: samples in a window, 8 or more.
  • Window (s): a window's length in time, in place of Snapshots; None counts snapshots.
  • Overlap: samples that each window shares with the next.
  • Averaging: consecutive windows in each covariance.
  • Remove DC: slowly remove each receiver's DC offset, which would otherwise be a source.
  • Sample Rate (Hz): for streams with no rx_rate tag; None if unknown.
  • Frequency (Hz): tuned frequency in Hz, for streams with no rx_freq tag; None if not needed.
  • Channel Width (Hz): None uses the whole stream. If set at the start, it can change while running.
  • Channel Offset (Hz): from the tuned frequency to the channel's centre; can change while running.

file_format: 1
