# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_usrp_source
label: USRP Array Source
category: '[resdoa]/Sources'
flags: [python, throttle]

parameters:
  - id: preset
    label: Device
    dtype: enum
    default: '''x310-twinrx'''
    options: ['''x310-twinrx''', '''n310''', '''n321''', '''b210''', '''x440''', '''shared-clock''']
    option_labels: ['X310 + TwinRX', 'N310, external LO', 'N321 + N320', 'B210', 'X440', 'Boxes on a shared clock']
  - id: address
    label: Address
    dtype: string
    default: 'addr=192.168.40.2'
  - id: channels
    label: Channels
    dtype: int
    default: '4'
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: real
    default: 'samp_rate'
  - id: frequency
    label: Frequency (Hz)
    dtype: real
    default: '915e6'
  - id: gain
    label: Gain (dB)
    dtype: real
    default: '30'
    hide: ${ 'all' if 'x440' in str(preset) else 'none' }
  - id: antennas
    label: Antennas
    dtype: string
    default: ''
    hide: part
  - id: reference
    label: Clock and PPS
    dtype: enum
    default: ''''''
    options: ['''''', '''internal''', '''external''', '''gpsdo''']
    option_labels: ['Default', 'Internal', 'External', 'GPSDO']
    hide: part
  - id: settling
    label: Settling (s)
    dtype: real
    default: '0.05'
    hide: part
  - id: repeatable
    label: Phases Repeat
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if repeatable else 'part' }

inputs:
  - domain: message
    id: command
    optional: true

outputs:
  - domain: stream
    dtype: complex
    multiplicity: ${ channels }

asserts:
  - ${ 2 <= channels <= 64 }
  - ${ sample_rate > 0 }
  - ${ frequency > 0 }
  - ${ 0 <= settling <= 10 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.usrp_source(
        preset=${preset},
        address=${address},
        channels=${channels},
        sample_rate=${sample_rate},
        frequency=${frequency},
        gain=${gain},
        antennas=${antennas},
        reference=${reference},
        settling=${settling},
        repeatable=${repeatable},
    )
  callbacks:
    - set_frequency(${frequency})
    - set_gain(${gain})

documentation: |-
  One multi-channel USRP, or several on a shared clock, set up for coherence: PPS time, a shared LO, timed tuning and no samples while it settles. Its phases still need calibrating after every start, retune and change of gain.

  Inputs:
  • command: freq in Hz, or gain in dB.

  Outputs:
  • out: one stream a channel, tagged with rx_time, rx_rate, rx_freq, rx_gap, calibrated and phase_epoch.

  Parameters:
  • Device: sets how the LO is shared.
  • Address: UHD device arguments; addr0=...,addr1=... for several boxes.
  • Channels: how many to stream.
  • Sample Rate (Hz): of each stream.
  • Frequency (Hz): can change while running.
  • Gain (dB): of every channel; can change while running. An X440 has none.
  • Antennas: one port for all channels, or one for each, with commas between; empty for UHD's defaults.
  • Clock and PPS: by default, external for several boxes and internal for one.
  • Settling (s): dropped after each tune and change of gain.
  • Phases Repeat: Yes keeps a calibration for its frequency through starts, retunes and changes of gain. Choose it only if you have measured that your device repeats.

file_format: 1
