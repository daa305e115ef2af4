# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_survey
label: Band Survey
category: '[resdoa]/Direction Finding'
flags: [python]

parameters:
  - id: array
    label: Array
    dtype: raw
    default: '''uca:5:0.35wl'''
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: raw
    default: 'samp_rate'
  - id: frequency
    label: Frequency (Hz)
    dtype: raw
    default: 'None'
    hide: ${ 'none' if frequency else 'part' }
  - id: scan
    label: Scan (Hz)
    dtype: raw
    default: 'None'
    hide: ${ 'none' if scan else 'part' }
  - id: dwell
    label: Dwell (s)
    dtype: real
    default: '2'
    hide: ${ 'none' if scan else 'all' }
  - id: calibration
    label: Calibration File
    dtype: file_open
    default: ''
    hide: ${ 'none' if calibration else 'part' }
  - id: position
    label: Position
    dtype: raw
    default: 'None'
    hide: ${ 'none' if position else 'part' }
  - id: resolution
    label: Resolution (Hz)
    category: Advanced
    dtype: raw
    default: 'None'
    hide: ${ 'none' if resolution else 'part' }
  - id: elevation
    label: Elevation
    category: Advanced
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: ${ 'none' if elevation else 'part' }
  - id: sector
    label: Sector (deg)
    category: Advanced
    dtype: raw
    default: 'None'
    hide: ${ 'none' if sector else 'part' }
  - id: remove_dc
    label: Remove DC
    category: Advanced
    dtype: bool
    default: 'True'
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
  - domain: message
    id: calibration
    optional: true

outputs:
  - domain: message
    id: doa
    optional: true
  - domain: message
    id: batch
    optional: true
  - domain: message
    id: transmissions
    optional: true
  - domain: message
    id: emitters
    optional: true
  - domain: message
    id: waterfall
    optional: true
  - domain: message
    id: tune
    optional: true
    hide: ${ not scan }

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }
  - ${ not scan or 0 < scan[0] < scan[1] }
  - ${ dwell > 0 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.survey(
        array=${array},
        sample_rate=${sample_rate},
        frequency=${frequency},
        scan=${scan},
        dwell=${dwell},
        calibration=${calibration},
        position=${position},
        resolution=${resolution},
        elevation=${elevation},
        sector=${sector},
        remove_dc=${remove_dc},
    )
  callbacks:
    - set_frequency(${frequency})

documentation: |-
  Finds every transmission in the band, with its time, frequency, width, angle and SNR, and groups them into emitters. There is no threshold to set.

  Inputs:
  • in: one stream an element, in order.
  • command: freq in Hz, for a source that sends no rx_freq tag.
  • calibration: a Direction Finder's output of that name, so that one measurement serves both.

  Outputs:
  • doa: a report for each burst, and about two a second for a longer transmission, with its channel in rx_freq and its emitter in ids. Trackers, logs and maps take it.
  • batch: the same reports, many in a message.
  • transmissions: those that have just ended, for the SigMF Sink's annotations.
  • emitters: the table of all that have been heard, twice a second.
  • waterfall: the band's picture, with the angle of each signal, for the QT GUI Bearing Display.
  • tune: in a scan, connect it to the source's command input.

  Parameters:
  • Array: an Antenna Array variable, an array file, or text such as 'uca:5:0.2m'. In metres, each signal is estimated at its own wavelength.
  • Sample Rate (Hz): of the inputs, unless they carry an rx_rate tag.
  • Frequency (Hz): the tuned frequency, unless they carry an rx_freq tag.
  • Scan (Hz): a range such as (430e6, 440e6) to step a live source across, or None.
  • Dwell (s): how long a scan watches each step, once the radio has calibrated there.
  • Calibration File: from a Direction Finder or from resdoa calibrate; may be empty.
  • Position: where the array is, such as 'gpsd' or (latitude, longitude, heading); None uses a recording's.
  • Resolution (Hz): finer parts closer signals, and coarser parts shorter ones; None gives about 2.4 kHz.
  • Elevation: estimate elevation too, on an array that is not a line.
  • Sector (deg): seek angles only from the first to the second, clockwise, such as (-60, 60); None for all.
  • Remove DC: take a bare carrier within about 50 Hz of the tuned frequency for the receiver's offset.

file_format: 1
