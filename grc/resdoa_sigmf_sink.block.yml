# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_sigmf_sink
label: Array SigMF Sink
category: '[resdoa]/Outputs'
flags: [python]

parameters:
  - id: path
    label: File
    dtype: file_save
    default: 'recording'
  - id: array
    label: Array
    dtype: raw
    default: '''ula:8:0.5wl'''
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
  - id: description
    label: Description
    dtype: string
    default: ''
    hide: part
  - id: overwrite
    label: Overwrite
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: none
  - id: seconds
    label: Length (s)
    dtype: real
    default: '0'
    hide: ${ 'part' if seconds == 0 else 'none' }

inputs:
  - domain: stream
    dtype: complex
    multiplicity: ${ int(str(array).split(':')[1]) }
  - domain: message
    id: doa
    optional: true
  - domain: message
    id: command
    optional: true

asserts:
  - ${ str(array).count(':') >= 2 }
  - ${ len(path) > 0 }
  - ${ seconds >= 0 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.sigmf_sink(
        path=${path},
        array=${array},
        sample_rate=${sample_rate},
        frequency=${frequency},
        description=${description},
        overwrite=${overwrite},
        seconds=${seconds},
    )
  callbacks:
    - set_frequency(${frequency})

documentation: |-
  Records the streams as one SigMF recording: the geometry, retunes and gaps as captures, and bearings as
  annotations. One that is killed midway still opens.

  Inputs:
      in: one stream an element, in order.
      doa: the reports of a Direction Finder on the same streams.
      command: freq in Hz.

  Outputs:
      none.

  Parameters:
      File: the recording's name.
      Array: an Antenna Array variable, or text such as 'uca:5:0.2m'.
      Sample Rate (Hz): for streams with no rx_rate tag.
      Frequency (Hz): tuned frequency in Hz, for streams with no rx_freq tag; 0 if not needed.
      Description: stored in the metadata.
      Overwrite: replace a recording of that name.
      Length (s): stop after this much signal; 0 for no limit.

file_format: 1
