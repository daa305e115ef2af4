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
  - id: frequency
    label: Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'part' if frequency == 0 else 'none' }
  - id: bandwidth
    label: Channel Width (Hz)
    dtype: real
    default: '0'
    hide: ${ 'part' if bandwidth == 0 else 'none' }
  - id: offset
    label: Channel Offset (Hz)
    dtype: real
    default: '0'
    hide: ${ 'part' if bandwidth == 0 else 'none' }
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: real
    default: 'samp_rate'
    hide: ${ 'part' if bandwidth == 0 else 'none' }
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
    multiplicity: ${ int(str(array).split(':')[1]) }
  - domain: message
    id: command
    optional: true

outputs:
  - label: angles
    domain: stream
    dtype: float
    vlen: ${ int(str(array).split(':')[1]) - 1 }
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
    id: calibration
    optional: true
    hide: ${ not calibration }

asserts:
  - ${ str(array).count(':') >= 2 }
  - ${ snapshots >= 1 }
  - ${ 0 <= overlap < snapshots }
  - ${ averaging >= 1 }
  - ${ bandwidth == 0 or 0 < bandwidth <= sample_rate }
  - ${ offset == 0 or bandwidth > 0 }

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
        overlap=${overlap},
        averaging=${averaging},
        remove_dc=${remove_dc},
        method=${method},
        model=${model if method == "'network'" else None},
        sources=${None if method == "'network'" else sources},
        forward_backward=${False if method == "'network'" else forward_backward},
        tags=${tags},
        messages=${messages},
    )
  callbacks:
    - set_frequency(${frequency})
    - set_offset(${offset})
    - set_bandwidth(${bandwidth})

documentation: |-
  Finds the directions of the signals in L coherent streams, without being told how many there are. It holds the
  channel filters, the covariance, the calibration and the estimator.

  Inputs:
      in: one stream an element, in order.
      command: freq, offset or bandwidth in Hz, or calibrate with a transmitter's angle or 'splitter'.

  Outputs:
      angles: L - 1 floats a window, in degrees clockwise from forward, strongest first and NaN-padded, with a
          doa tag.
      spectra: 360 floats a window, from 0 to 1.
      doa: a dictionary a window, with angles, sigmas, snr_db, offset, valid and fit, and rx_time, rx_freq and
          calibrated when known.
      spectrum: 25 spectra a second at most, for the QT GUI Bearing Display.
      angle: the strongest bearing, 25 times a second at most, for the QT GUI Compass.
      calibration: how a measurement went: ok, message, gain_db, phase_deg, residual_deg and snr_db.

  Parameters:
      Array: an Antenna Array variable, or text such as 'uca:5:0.2m'.
      Snapshots: samples in a window, 16 or more.
      Frequency (Hz): tuned frequency in Hz, for streams with no rx_freq tag; 0 if not needed.
      Channel Width (Hz): 0 uses the whole stream. If above 0 at the start, it can change while running.
      Channel Offset (Hz): from the tuned frequency to the channel's centre; can change while running.
      Sample Rate (Hz): of the inputs; a channel needs it.
      Calibration: measure and correct the gains and phases of the channels.
      Calibration File: read at the start and added to by each measurement (.yaml), or gr-doa's offsets; may be
          empty.
      Overlap: samples that each window shares with the next.
      Averaging: consecutive windows in each covariance.
      Remove DC: slowly remove each receiver's DC offset, which would otherwise be a source.
      Method: the network, or a classical method for comparison.
      Model: a model's name or folder; empty for the one that fits the array.
      Sources: a classical method's source count, or the rule that counts: 'mdl', 'threshold' or 'gap'.
      Forward-Backward: lets a classical method resolve one echo.
      Tags: put a doa tag on each item of angles.
      Messages: send a doa message for each window.
      Spectrum Stream: show the output with every window's spectrum.

file_format: 1
