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
  - domain: message
    id: emitters
    optional: true
  - domain: message
    id: waterfall
    optional: true

outputs:
  - domain: message
    id: command
    optional: true

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }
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
  A dial with the spectrum and each bearing, its error and its SNR; the bearings against time; and a status line that names faults and says why no data comes. A source that stops keeps its last bearing, with its age. It keeps up with any window rate.

  A sky plot appears when the reports have elevations. With a survey connected, a waterfall coloured by bearing and a table of emitters appear too.

  Inputs:
  • doa: the reports of a Direction Finder, a Bearing Tracker or a survey.
  • spectrum: the Direction Finder's.
  • emitters, waterfall: the survey's.

  Outputs:
  • command: at a click on the dial, the waterfall or the table, the angle, offset and bandwidth of that signal. Connect it to a Direction Finder and a Beamformer.

  Parameters:
  • Array: an Antenna Array variable, or text such as 'uca:5:0.2m'.
  • Title: shown above the plots.
  • History (s): how much of the past to show.
  • GUI Hint: where it docks: row, column, row span, column span.

file_format: 1
