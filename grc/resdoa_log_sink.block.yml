# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_log_sink
label: Bearing Log
category: '[resdoa]/Outputs'
flags: [python]

parameters:
  - id: path
    label: File
    dtype: file_save
    default: 'bearings.csv'
  - id: station
    label: Station
    dtype: string
    default: ''
    hide: part
  - id: empty_windows
    label: Log Empty Windows
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part

inputs:
  - domain: message
    id: doa

asserts:
  - ${ path.lower().endswith(('.csv', '.jsonl', '.json')) }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.log_sink(
        path=${path},
        station=${station},
        empty_windows=${empty_windows},
    )

documentation: |-
  Appends reports to a CSV or JSON-lines file.

  Inputs:
  • doa: a Direction Finder's reports, or a Bearing Tracker's.

  Outputs:
  • none.

  Parameters:
  • File: ends in .csv or .jsonl. One that exists is added to.
  • Station: a name to put on every line; may be empty.
  • Log Empty Windows: also log the windows that have no source.

file_format: 1
