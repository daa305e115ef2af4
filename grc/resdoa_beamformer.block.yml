# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_beamformer
label: Beamformer
category: '[resdoa]/Direction Finding'
flags: [python]

parameters:
  - id: array
    label: Array
    dtype: raw
    default: '''ula:8:0.5wl'''
  - id: angle
    label: Angle (deg)
    dtype: real
    default: '0'
  - id: track
    label: Track
    dtype: raw
    default: 'None'
    hide: ${ 'part' if track is None else 'none' }
  - id: bandwidth
    label: Channel Width (Hz)
    dtype: raw
    default: 'None'
    hide: ${ 'none' if bandwidth else 'part' }
  - id: offset
    label: Channel Offset (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if bandwidth else 'part' }
  - id: decimation
    label: Decimation
    dtype: raw
    default: 'None'
    hide: ${ 'none' if decimation else 'part' }
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: real
    default: 'samp_rate'
    hide: ${ 'none' if bandwidth else 'part' }
  - id: frequency
    label: Frequency (Hz)
    category: Advanced
    dtype: raw
    default: 'None'
    hide: ${ 'none' if frequency else 'part' }
  - id: elevation
    label: Elevation (deg)
    category: Advanced
    dtype: real
    default: '0'
    hide: ${ 'none' if elevation else 'part' }
  - id: calibration
    label: Calibration File
    category: Advanced
    dtype: file_open
    default: ''
    hide: ${ 'none' if calibration else 'part' }

inputs:
  - domain: stream
    dtype: complex
    multiplicity: ${ resdoa.parse_array(array).elements }
  - domain: message
    id: command
    optional: true
  - domain: message
    id: doa
    optional: true
  - domain: message
    id: calibration
    optional: true

outputs:
  - domain: stream
    dtype: complex

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }
  - ${ -90 <= elevation <= 90 }
  - ${ track is None or track >= 1 }
  - ${ bandwidth is None or 0 < bandwidth <= sample_rate / (decimation or 1) }
  - ${ bandwidth is not None or (offset == 0 and decimation is None) }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.beamformer(
        array=${array},
        angle=${angle},
        elevation=${elevation},
        track=${track},
        frequency=${frequency},
        sample_rate=${sample_rate},
        offset=${offset},
        bandwidth=${bandwidth},
        decimation=${decimation},
        calibration=${calibration},
    )
  callbacks:
    - set_angle(${angle})
    - set_elevation(${elevation})
    - set_track(${track})
    - set_frequency(${frequency})
    - set_offset(${offset})
    - set_bandwidth(${bandwidth})

documentation: |-
  Gives one source's signal, with the other sources nulled. It learns each source's true signature from the samples, so a rough array or an angle that is several degrees off does not cancel the wanted signal. Its weights fade without a click.

  Inputs:
  • in: one stream an element, in order.
  • command: angle or elevation in degrees, track, or freq, offset or bandwidth in Hz. The QT GUI Bearing Display sends these at a click.
  • doa: a Bearing Tracker's or a survey's reports, in which to find Track.
  • calibration: the Direction Finder's, to share a calibration made while running.

  Outputs:
  • out: the source at its level on one element, tagged with rx_time, rx_rate and rx_freq. Without a channel, it lines up with the inputs sample for sample.

  Parameters:
  • Array: an Antenna Array variable, or text such as 'uca:5:0.2m'.
  • Angle (deg): clockwise from forward. Changing it stops following a track.
  • Track: an identity to follow, or None.
  • Channel Width (Hz): None uses the whole stream. A width can change while running, up to the output's rate.
  • Channel Offset (Hz): from the tuned frequency to the channel's centre, which is mixed to 0 Hz. It can change while running.
  • Decimation: of the channel. None takes the most that leaves twice the width.
  • Sample Rate (Hz): of the inputs.
  • Frequency (Hz): the tuned frequency, for an array in metres on streams with no rx_freq tag; otherwise None.
  • Elevation (deg): of the source.
  • Calibration File: the channels' gains, as the Direction Finder or resdoa calibrate stores them. It may be empty.

file_format: 1
