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
    dtype: raw
    default: 'None'
    hide: ${ 'none' if frequency else 'part' }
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
    dtype: raw
    default: 'None'
    hide: ${ 'none' if seconds else 'part' }
  - id: position
    label: Position
    dtype: string
    default: ''
    hide: ${ 'none' if position else 'part' }

inputs:
  - domain: stream
    dtype: complex
    multiplicity: ${ resdoa.parse_array(array).elements }
  - domain: message
    id: doa
    optional: true
  - domain: message
    id: command
    optional: true
  - domain: message
    id: transmissions
    optional: true

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }
  - ${ len(path) > 0 }
  - ${ (seconds or 0) >= 0 }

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
        position=${position},
    )
  callbacks:
    - set_frequency(${frequency})

documentation: |-
  Records the streams as one SigMF recording: the array with any measured response; retunes, gaps and positions as captures; and bearings and transmissions as annotations. One that is killed midway still opens.

  Inputs:
  • in: one stream an element, in order.
  • doa: the reports of a Direction Finder on the same streams.
  • command: freq in Hz.
  • transmissions: those of a Survey on the same streams.

  Outputs: none.

  Parameters:
  • File: the recording's name.
  • Array: an Antenna Array variable, an array file, or text such as 'uca:5:0.2m'.
  • Sample Rate (Hz): for streams with no rx_rate tag.
  • Frequency (Hz): the tuned frequency, for streams with no rx_freq tag.
  • Description: stored in the metadata.
  • Overwrite: replace a recording of that name, unless it is being played.
  • Length (s): stop after this much signal. None records until the flowgraph stops.
  • Position: gpsd, nmea:DEVICE, a track's file, or LATITUDE,LONGITUDE,HEADING. Left empty, it is what the streams' tags or the finder's reports say.

file_format: 1
