# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_locator
label: Transmitter Locator
category: '[resdoa]/Outputs'
flags: [python]

parameters:
  - id: path
    label: Map File
    dtype: file_save
    default: ''
  - id: frequency
    label: Frequency (Hz)
    dtype: raw
    default: 'None'
    hide: part
  - id: stations
    label: Other Stations
    dtype: string
    default: ''
    hide: ${ 'none' if stations else 'part' }
  - id: interval
    label: Interval (s)
    dtype: real
    default: '1'
    hide: part
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: real
    default: 'samp_rate'
    hide: part

inputs:
  - domain: message
    id: doa
  - domain: message
    id: command
    optional: true

outputs:
  - domain: message
    id: fixes
    optional: true

asserts:
  - ${ not path or path.lower().endswith(('.geojson', '.kml', '.html')) }
  - ${ interval > 0 }
  - ${ sample_rate > 0 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.locator(
        interval=${interval},
        frequency=${frequency},
        stations=${stations},
        path=${path},
        sample_rate=${sample_rate},
    )

documentation: |-
  Finds where the transmitters are, each with the radius that holds it 95 times in 100. The reports must carry a position and a heading: give each finder a Position.

  Inputs:
  • doa: the reports of any number of finders or surveys.
  • command: reset, which forgets all bearings so far.

  Outputs:
  • fixes: a dictionary of vectors with an entry for each transmitter, best first: latitude, longitude, radius_m, has_range, bearing, distance_m, support, mounting_error and frequency.

  Parameters:
  • Map File: a .geojson, .kml or .html file to keep up to date; may be empty.
  • Frequency (Hz): the one channel to use. With None, each channel gets its own fixes.
  • Other Stations: their map servers, such as http://roof.local:8081, with spaces between; may be empty.
  • Interval (s): between updates.
  • Sample Rate (Hz): times the windows that have no rx_time.

file_format: 1
