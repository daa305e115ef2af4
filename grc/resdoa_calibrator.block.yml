# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_calibrator
label: Array Calibrator
category: '[resdoa]/Direction Finding/Parts'
flags: [python]

parameters:
  - id: array
    label: Array
    dtype: raw
    default: '''ula:8:0.5wl'''
  - id: path
    label: File
    dtype: file_save
    default: ''

inputs:
  - label: R
    domain: stream
    dtype: complex
    vlen: ${ resdoa.parse_array(array).elements ** 2 }
  - domain: message
    id: command
    optional: true

outputs:
  - label: R
    domain: stream
    dtype: complex
    vlen: ${ resdoa.parse_array(array).elements ** 2 }
  - domain: message
    id: calibration
    optional: true

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.calibrator(
        array=${array},
        path=${path},
    )

documentation: |-
  Measures each channel's gain and phase on request, and takes them out of the covariances. Windows that no calibration covers are marked uncalibrated. It applies a file's delays at the channel's centre; the Direction Finder, which has the samples, also measures them.

  Inputs:
  • R: covariances.
  • command: calibrate, with a transmitter's angle in degrees or 'splitter'.

  Outputs:
  • R: corrected covariances.
  • calibration: how a measurement went: ok, message, gain_db, phase_deg, gains, residual_deg and snr_db.

  Parameters:
  • Array: an Antenna Array variable, or text such as 'uca:5:0.2m'.
  • File: read at the start and added to by each measurement (.yaml), or gr-doa's phase file and gain file with a comma between them; may be empty.

file_format: 1
