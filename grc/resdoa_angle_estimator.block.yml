# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_angle_estimator
label: Angle Estimator
category: '[resdoa]/Direction Finding/Parts'
flags: [python]

parameters:
  - id: array
    label: Array
    dtype: raw
    default: '''ula:8:0.5wl'''
  - id: snapshots
    label: Snapshots
    dtype: int
    default: '500'
    hide: part
  - id: frequency
    label: Frequency (Hz)
    dtype: raw
    default: None
    hide: ${ 'none' if frequency else 'part' }
  - id: elevation
    label: Elevation
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: ${ 'none' if elevation else 'part' }
  - id: sector
    label: Sector (deg)
    dtype: raw
    default: None
    hide: ${ 'none' if sector else 'part' }
  - id: position
    label: Position
    dtype: string
    default: ''
    hide: ${ 'none' if position else 'part' }
  - id: method
    label: Method
    dtype: enum
    default: '''network'''
    options: ['''network''', '''music''', '''root-music''', '''esprit''', '''capon''', '''bartlett''']
    option_labels: ['Network', 'MUSIC', 'Root-MUSIC', 'ESPRIT', 'Capon', 'Bartlett']
    hide: ${ 'part' if method == "'network'" else 'none' }
  - id: model
    label: Model
    dtype: string
    default: ''
    hide: ${ 'all' if method != "'network'" else 'none' if model else 'part' }
  - id: sources
    label: Sources
    dtype: raw
    default: '''mdl'''
    hide: ${ 'all' if method == "'network'" else 'part' }
  - id: forward_backward
    label: Forward-Backward
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: ${ 'all' if method == "'network'" else 'part' }
  - id: tags
    label: Tags
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
  - id: messages
    label: Messages
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
  - id: column_major
    label: Column-Major
    category: Advanced
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
  - id: dwell_seconds
    label: Dwell (s)
    category: Advanced
    dtype: raw
    default: '0.5'
    hide: part
  - id: spectrum_stream
    label: Spectrum Stream
    category: Advanced
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part

inputs:
  - label: R
    domain: stream
    dtype: complex
    vlen: ${ resdoa.parse_array(array).elements ** 2 }

outputs:
  - label: angles
    domain: stream
    dtype: float
    vlen: ${ resdoa.parse_array(array).elements - 1 }
    optional: ${ not spectrum_stream }
  - label: spectra
    domain: stream
    dtype: float
    vlen: 360
    optional: true
    hide: ${ not spectrum_stream }
  - domain: message
    id: doa
    optional: true
  - domain: message
    id: spectrum
    optional: true
  - domain: message
    id: angle
    optional: true
  - domain: message
    id: batch
    optional: true
  - domain: message
    id: dwell
    optional: true

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }
  - ${ not elevation or resdoa.parse_array(array).sees_elevation }
  - ${ sector is None or len(sector) == 2 }
  - ${ snapshots >= 1 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.angle_estimator(
        array=${array},
        snapshots=${snapshots},
        frequency=${frequency},
        method=${method},
        model=${model if method == "'network'" else None},
        sources=${None if method == "'network'" else sources},
        forward_backward=${False if method == "'network'" else forward_backward},
        elevation=${elevation},
        sector=${sector},
        position=${position},
        dwell_seconds=${dwell_seconds},
        tags=${tags},
        messages=${messages},
        column_major=${column_major},
    )
  callbacks:
    - set_frequency(${frequency})

documentation: |-
  Finds the directions in each covariance matrix.

  Inputs:
  • R: L x L complex values, row after row.

  Outputs:
  • angles: L - 1 floats a window, in degrees clockwise from forward, strongest first and NaN-padded, with a doa tag.
  • spectra: 360 floats a window, from 0 to 1.
  • doa: a dictionary a window, with angles, sigmas, snr_db, offset, valid and fit, and rx_time, rx_freq, the position and more when known.
  • spectrum: 25 spectra a second at most, for the QT GUI Bearing Display.
  • angle: the strongest bearing, 25 times a second at most, for the QT GUI Compass.
  • batch: many windows' reports in one PDU. Every resdoa block that takes doa takes it on the same input.
  • dwell: a report for each half second or burst, from the sum of its windows. It needs the sample rate.

  Parameters:
  • Array: an Antenna Array variable, text such as 'uca:5:0.2m', or an array file's name.
  • Snapshots: window length, for covariances that come with no windows tags.
  • Frequency (Hz): in Hz, for covariances whose tags give none; None if not needed.
  • Elevation: also find each source's degrees up, which the reports carry. A line cannot.
  • Sector (deg): (from, to) clockwise, where the sources are known to be; it settles aliases and a line's front and back. None for anywhere.
  • Position: where the array is: latitude,longitude,heading in degrees, gpsd, nmea:DEVICE or a track's file; empty for what a recording says.
  • Method: the network, or a classical method for comparison.
  • Model: a model's name or folder; empty for the one that fits the array.
  • Sources: a classical method's source count, or the rule that counts: 'mdl', 'threshold' or 'gap'.
  • Forward-Backward: lets a classical method resolve one echo.
  • Tags: put a doa tag on each item of angles.
  • Messages: send a doa message for each window.
  • Column-Major: the matrices come column after column, as from gr-doa.
  • Dwell (s): the longest time over which a bearing for the map is summed; None for no dwells.
  • Spectrum Stream: show the output with every window's spectrum.

file_format: 1
