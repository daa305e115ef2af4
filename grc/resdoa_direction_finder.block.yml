# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_direction_finder
label: Direction Finder
category: '[resdoa]/Direction Finding'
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
    hide: ${ 'all' if window_seconds else 'none' }
  - id: window_seconds
    label: Window (s)
    dtype: raw
    default: None
    hide: ${ 'none' if window_seconds else 'part' }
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
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: raw
    default: 'samp_rate'
    hide: ${ 'none' if bandwidth else 'part' }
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
  - id: calibration
    label: Calibration
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['On', 'Off']
    hide: ${ 'part' if not calibration else 'none' }
  - id: calibration_file
    label: Calibration File
    dtype: file_save
    default: ''
    hide: ${ ('none' if calibration_file else 'part') if calibration else 'all' }
  - id: overlap
    label: Overlap
    category: Advanced
    dtype: int
    default: '0'
    hide: ${ 'part' if overlap == 0 else 'none' }
  - id: averaging
    label: Averaging
    category: Advanced
    dtype: int
    default: '1'
    hide: ${ 'part' if averaging == 1 else 'none' }
  - id: remove_dc
    label: Remove DC
    category: Advanced
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
  - id: method
    label: Method
    category: Advanced
    dtype: enum
    default: '''network'''
    options: ['''network''', '''music''', '''root-music''', '''esprit''', '''capon''', '''bartlett''']
    option_labels: ['Network', 'MUSIC', 'Root-MUSIC', 'ESPRIT', 'Capon', 'Bartlett']
    hide: ${ 'part' if method == "'network'" else 'none' }
  - id: model
    label: Model
    category: Advanced
    dtype: string
    default: ''
    hide: ${ 'all' if method != "'network'" else 'none' if model else 'part' }
  - id: sources
    label: Sources
    category: Advanced
    dtype: raw
    default: '''mdl'''
    hide: ${ 'all' if method == "'network'" else 'part' }
  - id: forward_backward
    label: Forward-Backward
    category: Advanced
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: ${ 'all' if method == "'network'" else 'part' }
  - id: tags
    label: Tags
    category: Advanced
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
  - id: messages
    label: Messages
    category: Advanced
    dtype: bool
    default: 'True'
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
  - domain: stream
    dtype: complex
    multiplicity: ${ resdoa.parse_array(array).elements }
  - domain: message
    id: command
    optional: true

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
  - domain: message
    id: calibration
    optional: true
    hide: ${ not calibration }

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }
  - ${ not elevation or resdoa.parse_array(array).sees_elevation }
  - ${ sector is None or len(sector) == 2 }
  - ${ snapshots >= 1 }
  - ${ overlap >= 0 and (bool(window_seconds) or overlap < snapshots) }
  - ${ not window_seconds or window_seconds > 0 }
  - ${ averaging >= 1 }
  - ${ not bandwidth or 0 < bandwidth <= (sample_rate or bandwidth) }
  - ${ offset == 0 or bool(bandwidth) }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.direction_finder(
        array=${array},
        snapshots=${snapshots},
        frequency=${frequency},
        bandwidth=${bandwidth},
        offset=${offset},
        sample_rate=${sample_rate},
        calibration=(${calibration_file} or True) if ${calibration} else False,
        window_seconds=${window_seconds},
        overlap=${overlap},
        averaging=${averaging},
        remove_dc=${remove_dc},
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
    )
  callbacks:
    - set_frequency(${frequency})
    - set_offset(${offset})
    - set_bandwidth(${bandwidth})

documentation: |-
  Finds the directions of the signals in L coherent streams, without being told how many there are. It holds the channel filter, the covariance, the calibration and the estimator.

  Inputs:
  • in: one stream an element, in order.
  • command: freq, offset or bandwidth in Hz, or calibrate with a transmitter's angle or 'splitter'.

  Outputs:
  • angles: L - 1 floats a window, in degrees clockwise from forward, strongest first and NaN-padded, with a doa tag.
  • spectra: 360 floats a window, from 0 to 1.
  • doa: a dictionary a window, with angles, sigmas, snr_db, offset, valid and fit, and rx_time, rx_freq, the position and more when known.
  • spectrum: 25 spectra a second at most, for the QT GUI Bearing Display.
  • angle: the strongest bearing, 25 times a second at most, for the QT GUI Compass.
  • batch: many windows' reports in one PDU. Every resdoa block that takes doa takes it on the same input.
  • dwell: a report for each half second or burst, from the sum of its windows. It needs the sample rate.
  • calibration: how a measurement went: ok, message, gain_db, phase_deg, residual_deg and snr_db.

  Parameters:
  • Array: an Antenna Array variable, text such as 'uca:5:0.2m', or an array file's name.
  • Snapshots: samples in a window, 8 or more.
  • Window (s): a window's length in time, in place of Snapshots; None counts snapshots.
  • Frequency (Hz): tuned frequency in Hz, for streams with no rx_freq tag; None if not needed.
  • Channel Width (Hz): None uses the whole stream. If set at the start, it can change while running.
  • Channel Offset (Hz): from the tuned frequency to the channel's centre; can change while running.
  • Sample Rate (Hz): for streams with no rx_rate tag; None if unknown.
  • Calibration: measure and correct the gains and phases of the channels.
  • Calibration File: read at the start and added to by each measurement (.yaml), or gr-doa's offsets; may be empty.
  • Overlap: samples that each window shares with the next.
  • Averaging: consecutive windows in each covariance.
  • Remove DC: slowly remove each receiver's DC offset, which would otherwise be a source.
  • Elevation: also find each source's degrees up, which the reports carry. A line cannot.
  • Sector (deg): (from, to) clockwise, where the sources are known to be; it settles aliases and a line's front and back. None for anywhere.
  • Position: where the array is: latitude,longitude,heading in degrees, gpsd, nmea:DEVICE or a track's file; empty for what a recording says.
  • Method: the network, or a classical method for comparison.
  • Model: a model's name or folder; empty for the one that fits the array.
  • Sources: a classical method's source count, or the rule that counts: 'mdl', 'threshold' or 'gap'.
  • Forward-Backward: lets a classical method resolve one echo.
  • Tags: put a doa tag on each item of angles.
  • Messages: send a doa message for each window.
  • Dwell (s): the longest time over which a bearing for the map is summed; None for no dwells.
  • Spectrum Stream: show the output with every window's spectrum.

file_format: 1
