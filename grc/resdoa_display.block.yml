# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_display
label: QT GUI Bearing Display
category: '[resdoa]/Outputs'
flags: [python]

parameters:
  - id: array
    label: Array
    dtype: raw
    default: '''ula:8:0.5wl'''
  - id: title
    label: Title
    dtype: string
    default: ''
    hide: ${ 'none' if title else 'part' }
  - id: history
    label: History (s)
    dtype: real
    default: '20'
    hide: part
  - id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    default: ''
    hide: part

inputs:
  - domain: message
    id: doa
  - domain: message
    id: spectrum
    optional: true

asserts:
  - ${ str(array).count(':') >= 2 }
  - ${ history > 0 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    <% win = 'self._%s_win' % id %>\
    resdoa.display(
        array=${array},
        title=${title},
        history=${history},
    )
    ${win} = self.${id}.widget
    ${gui_hint() % win}

documentation: |-
  A polar view of the spectrum and of each bearing with its two-sigma wedge and SNR, the bearings against time,
  and a status line. It shows the true angles of a simulation, and keeps up with any window rate.

  Inputs:
      doa: a Direction Finder's reports, or a Bearing Tracker's.
      spectrum: the Direction Finder's.

  Outputs:
      none.

  Parameters:
      Array: an Antenna Array variable, or text such as 'uca:5:0.2m'.
      Title: shown above the plots.
      History (s): how much of the past to show.
      GUI Hint: where it docks: row, column, row span, column span.

file_format: 1
