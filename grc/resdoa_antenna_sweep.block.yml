# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_antenna_sweep
label: Antenna Sweep
category: '[resdoa]/Arrays'
flags: [python]

parameters:
  - id: array
    label: Array
    dtype: raw
    default: '''ula:8:0.5wl'''
  - id: path
    label: Array File
    dtype: file_save
    default: 'mine.yaml'
  - id: angles
    label: Angles
    dtype: raw
    default: 'None'
  - id: calibration
    label: Calibration File
    dtype: file_save
    default: ''
    hide: ${ 'none' if calibration else 'part' }
  - id: frequency
    label: Frequency (Hz)
    dtype: raw
    default: 'None'
    hide: ${ 'none' if frequency else 'part' }
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: raw
    default: 'samp_rate'
    hide: part
  - id: offset
    label: Channel Offset (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if bandwidth else 'part' }
  - id: bandwidth
    label: Channel Bandwidth (Hz)
    dtype: raw
    default: 'None'
    hide: ${ 'none' if bandwidth else 'part' }
  - id: remove_dc
    label: Remove DC
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
  - id: settling
    label: Settling (s)
    dtype: real
    default: '0.5'
    hide: part

inputs:
  - domain: stream
    dtype: complex
    multiplicity: ${ resdoa.parse_array(array).elements }
  - domain: message
    id: command
    optional: true

outputs:
  - domain: message
    id: prompt
    optional: true
  - domain: message
    id: outcome
    optional: true

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }
  - ${ path.lower().endswith(('.yaml', '.yml')) }
  - ${ bandwidth or not offset }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.antenna_sweep(
        array=${array},
        path=${path},
        angles=${angles},
        calibration=${calibration},
        frequency=${frequency},
        sample_rate=${sample_rate},
        offset=${offset},
        bandwidth=${bandwidth},
        remove_dc=${remove_dc},
        settling=${settling},
    )
  callbacks:
    - set_frequency(${frequency})
    - set_channel(${offset}, ${bandwidth})

documentation: |-
  Measures how the real antennas respond, from one transmitter at known angles, and writes an array file for the Antenna Array variable. It prompts for each angle. After the last it writes the file and a plot beside it, and tells the error before and after.

  The angle is the transmitter's, clockwise from the array's forward. Turning the array 10 degrees anticlockwise raises it by 10.

  Inputs:
  • in: one stream an element, in order.
  • command: take, with 'next' or an angle in degrees; calibrate, with 'splitter'; finish, to write the file early; freq in Hz.

  Outputs:
  • prompt: a line of text, for a QT GUI Message Edit Box that is not in pair mode.
  • outcome: how a command went: ok and message.

  Parameters:
  • Array: the geometry: an Antenna Array variable, or text such as 'uca:5:0.2m'.
  • Array File: the .yaml file to write. The takes are kept beside it, and a later sweep adds to them.
  • Angles: the plan, such as range(-60, 61, 10); None for every 10 degrees over the array's view.
  • Calibration File: the receivers' splitter calibration; may be empty.
  • Frequency (Hz): tuned frequency, for streams with no rx_freq tag; or None.
  • Sample Rate (Hz): for streams with no rx_rate tag; None if unknown.
  • Channel Offset (Hz): from the tuned frequency to the transmitter.
  • Channel Bandwidth (Hz): the width that is heard there; None for the whole stream.
  • Remove DC: take a constant for the receiver's offset.
  • Settling (s): time to let pass before each take, for the samples already on their way.

file_format: 1
