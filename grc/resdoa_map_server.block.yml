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
    dtype: real
    default: '0'
  - id: longitude
    label: Longitude (deg)
    dtype: real
    default: '0'
  - id: heading
    label: Heading (deg)
    dtype: real
    default: '0'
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
  - ${ str(array).count(':') >= 2 }
  - ${ 0 <= port <= 65535 }
  - ${ -90 <= latitude <= 90 }
  - ${ -180 <= longitude <= 180 }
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
  Serves bearings over HTTP: /DOA_value.html for the KrakenSDR app, /doa.xml for DF Aggregator, and /doa.json. A
  bearing is served only once it has persisted, and never when marked uncalibrated.

  Inputs:
      doa: a Direction Finder's reports, or a Bearing Tracker's.
      command: latitude, longitude or heading.

  Outputs:
      none.

  Parameters:
      Array: an Antenna Array variable, or text such as 'uca:5:0.2m'.
      Port: TCP port.
      Listen On: 0.0.0.0 lets the whole network read the bearings and the position.
      Station: its name.
      Latitude (deg): north; can change while running.
      Longitude (deg): east; can change while running.
      Heading (deg): compass bearing of the array's forward direction; can change while running.
      Sample Rate (Hz): times the windows that have no rx_time.

file_format: 1
