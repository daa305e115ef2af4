# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_map_server
label: Bearing Map Server
category: '[resdoa]/Outputs'
flags: [python]

parameters:
  - id: array
    label: Array
    dtype: raw
    default: '''ula:8:0.5wl'''
  - id: port
    label: Port
    dtype: int
    default: '8081'
  - id: host
    label: Listen On
    dtype: string
    default: '127.0.0.1'
  - id: station
    label: Station
    dtype: string
    default: 'resdoa'
  - id: latitude
    label: Latitude (deg)
    dtype: raw
    default: 'None'
  - id: longitude
    label: Longitude (deg)
    dtype: raw
    default: 'None'
  - id: heading
    label: Heading (deg)
    dtype: raw
    default: 'None'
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

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }
  - ${ 0 <= port <= 65535 }
  - ${ latitude is None or -90 <= latitude <= 90 }
  - ${ longitude is None or -180 <= longitude <= 180 }
  - ${ sample_rate > 0 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.map_server(
        array=${array},
        port=${port},
        host=${host},
        station=${station},
        latitude=${latitude},
        longitude=${longitude},
        heading=${heading},
        sample_rate=${sample_rate},
    )
  callbacks:
    - set_position(${latitude}, ${longitude})
    - set_heading(${heading})

documentation: |-
  Serves a live map with the transmitters' places at /, and bearings for other tools: /DOA_value.html for the KrakenSDR app, /doa.xml for DF Aggregator, and /doa.json.

  Each bearing comes from half a second of signal, or from a whole burst. An uncalibrated or vague one is never served.

  Inputs:
  • doa: the reports of a Direction Finder, a Bearing Tracker or a survey.
  • command: latitude, longitude, heading, or reset, which forgets the hunt so far.

  Outputs:
  • none.

  Parameters:
  • Array: an Antenna Array variable, or text such as 'uca:5:0.2m'.
  • Port: TCP port.
  • Listen On: 0.0.0.0 lets the whole network read the bearings and the position.
  • Station: its name.
  • Latitude (deg): north, of a fixed station. Leave it None where the finder has a Position. It can change while running.
  • Longitude (deg): east, likewise.
  • Heading (deg): compass bearing of a fixed array's forward direction, likewise.
  • Sample Rate (Hz): times the windows that have no rx_time.

file_format: 1
