# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_tracker
label: Bearing Tracker
category: '[resdoa]/Direction Finding'
flags: [python]

parameters:
  - id: rate
    label: Reports per Second
    dtype: real
    default: '10'
  - id: agility
    label: Agility (deg/s)
    dtype: real
    default: '2'
  - id: hold
    label: Hold (s)
    dtype: real
    default: '3'
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: real
    default: 'samp_rate'
    hide: part

inputs:
  - domain: message
    id: doa

outputs:
  - domain: message
    id: tracks
    optional: true

asserts:
  - ${ rate > 0 }
  - ${ agility > 0 }
  - ${ hold > 0 }
  - ${ sample_rate > 0 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.tracker(
        rate=${rate},
        agility=${agility},
        hold=${hold},
        sample_rate=${sample_rate},
    )
  callbacks:
    - set_rate(${rate})
    - set_agility(${agility})
    - set_hold(${hold})

documentation: |-
  Gives each moving source a stable identity and a smoothed angle, through crossings, pauses and the wrap at 180 degrees. It keeps each channel apart, follows elevation too, and allows for a known heading.

  Inputs:
  • doa: a Direction Finder's doa, batch or dwell.

  Outputs:
  • tracks: reports in the same form, with ids.

  Parameters:
  • Reports per Second: counted in signal time.
  • Agility (deg/s): how far a source's angular rate can change in one second. Less smooths more.
  • Hold (s): silence through which a source keeps its identity.
  • Sample Rate (Hz): times the windows that have no rx_time.

file_format: 1
