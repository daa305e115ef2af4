# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_recording_source
label: Array Recording Source
category: '[resdoa]/Sources'
flags: [python, throttle]

parameters:
  - id: path
    label: File
    dtype: file_open
    default: ''
  - id: raw_files
    label: Channel Files
    dtype: raw
    default: '[]'
    hide: part
  - id: sample_type
    label: Raw Samples
    dtype: enum
    default: 'None'
    options: ['None', '"cf32"', '"ci16"', '"ci8"', '"cu8"']
    option_labels: [By Suffix, Complex Float, Signed 16-bit, Signed 8-bit, Unsigned 8-bit]
    hide: part
  - id: channels
    label: Channels
    dtype: int
    default: '8'
  - id: repeat
    label: Repeat
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: none
  - id: throttle
    label: Real Time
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

outputs:
  - domain: stream
    dtype: complex
    multiplicity: ${ channels }

asserts:
  - ${ 2 <= channels <= 64 }
  - ${ (sample_rate or 0) >= 0 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.recording_source(
        path=${raw_files if raw_files != "[]" else path},
        channels=${channels},
        repeat=${repeat},
        throttle=${throttle},
        sample_rate=${sample_rate},
        sample_type=${sample_type},
    )

documentation: |-
  Plays a multi-channel recording: SigMF (a pair, a collection, its folder or an archive), .npy, a folder of Heimdall .iqf frames, or one file a channel.

  Inputs: none.

  Outputs:
  • out: one stream a channel, tagged with the recording's times, frequencies, gaps, clipping and positions.

  Parameters:
  • File: the recording.
  • Channel Files: instead of File, a list of raw files or SigMF pairs in channel order.
  • Raw Samples: how raw files store a sample. By Suffix knows .sc16, .cs8, .cu8 and the like, and takes the rest as complex floats.
  • Channels: how many it holds.
  • Repeat: start again at the end, after a gap.
  • Real Time: pace the streams, so that no Throttle block is needed.
  • Sample Rate (Hz): for pacing a recording that does not give its own.

file_format: 1
