# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_kraken_source
label: KrakenSDR Array Source
category: '[resdoa]/Sources'
flags: [python, throttle]

parameters:
  - id: host
    label: Host
    dtype: string
    default: '127.0.0.1'
  - id: protocol
    label: Protocol
    dtype: enum
    default: '1'
    options: ['1', '2']
    option_labels: ['Heimdall (port 5000)', 'Heimdall V2 (port 8091)']
  - id: port
    label: Port
    dtype: raw
    default: 'None'
    hide: ${ 'none' if port else 'part' }
  - id: channels
    label: Channels
    dtype: int
    default: '5'
  - id: frequency
    label: Frequency (Hz)
    dtype: raw
    default: '433.92e6'
  - id: gain
    label: Gain (dB)
    dtype: raw
    default: '30'

inputs:
  - domain: message
    id: command
    optional: true

outputs:
  - domain: stream
    dtype: complex
    multiplicity: ${ channels }
  - domain: message
    id: status
    optional: true

asserts:
  - ${ 2 <= channels <= 8 }
  - ${ not port or 0 < port < 65535 }
  - ${ gain is None or 0 <= gain <= 50 }
  - ${ not frequency or frequency >= 24e6 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.kraken_source(
        host=${host},
        protocol=${protocol},
        port=${port},
        channels=${channels},
        frequency=${frequency},
        gain=${gain},
    )
  callbacks:
    - set_frequency(${frequency})
    - set_gain(${gain})

documentation: |-
  Streams from a KrakenSDR or KerberosSDR through its Heimdall server. Only calibrated frames pass, so the streams pause for some seconds after a retune. It reconnects by itself. For protocol 1, set out_data_iface_type = eth in daq_chain_config.ini.

  Inputs:
  • command: freq in Hz, or gain in dB.

  Outputs:
  • out: one stream a channel, tagged with rx_time, rx_rate, rx_freq, rx_gap, calibrated and overdrive.
  • status: state (connecting, calibrating, streaming or stalled), detail, and the counts of frames withheld and lost.

  Parameters:
  • Host: where Heimdall runs.
  • Protocol: which Heimdall it is.
  • Port: the data port; None for the usual one. Control is on the next.
  • Channels: how many the receiver has.
  • Frequency (Hz): can change while running; None leaves the server's.
  • Gain (dB): 0 to 50; can change while running; None leaves the server's.

file_format: 1
