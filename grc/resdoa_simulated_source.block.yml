# SPDX-License-Identifier: GPL-3.0-or-later
id: resdoa_simulated_source
label: Simulated Array Source
category: '[resdoa]/Sources'
flags: [python, throttle]

parameters:
  - id: array
    label: Array
    dtype: raw
    default: '''ula:8:0.5wl'''
  - id: sources
    label: Sources
    dtype: raw
    default: '[(-30, 10), (20, 5)]'
  - id: sample_rate
    label: Sample Rate (Hz)
    dtype: real
    default: 'samp_rate'
  - id: frequency
    label: Frequency (Hz)
    dtype: raw
    default: 'None'
    hide: ${ 'none' if frequency else 'part' }
  - id: gain_error_db
    label: Gain Error (dB)
    dtype: real
    default: '0'
    hide: ${ 'part' if gain_error_db == 0 else 'none' }
  - id: phase_error_deg
    label: Phase Error (deg)
    dtype: real
    default: '0'
    hide: ${ 'part' if phase_error_deg == 0 else 'none' }
  - id: coupling_db
    label: Coupling (dB)
    dtype: raw
    default: 'None'
    hide: ${ 'part' if coupling_db is None else 'none' }
  - id: seed
    label: Seed
    dtype: int
    default: '0'
    hide: part
  - id: throttle
    label: Real Time
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part

inputs:
  - domain: message
    id: command
    optional: true

outputs:
  - domain: stream
    dtype: complex
    multiplicity: ${ resdoa.parse_array(array).elements }

asserts:
  - ${ resdoa.parse_array(array).elements >= 2 }
  - ${ sample_rate > 0 }
  - ${ seed >= 0 }
  - ${ gain_error_db >= 0 }
  - ${ phase_error_deg >= 0 }

templates:
  imports: from gnuradio import resdoa
  make: |-
    resdoa.simulated_source(
        array=${array},
        sources=${sources},
        sample_rate=${sample_rate},
        frequency=${frequency},
        gain_error_db=${gain_error_db},
        phase_error_deg=${phase_error_deg},
        coupling_db=${coupling_db},
        seed=${seed},
        throttle=${throttle},
    )
  callbacks:
    - set_sources(${sources})
    - set_frequency(${frequency})

documentation: |-
  An array with no hardware: plane waves, echoes and array errors, with unit noise on each channel.

  Inputs:
  • command: freq in Hz, or sources.

  Outputs:
  • out: one stream an element, tagged with rx_time, rx_rate, rx_freq, and truth, the angles of the sources that are on.

  Parameters:
  • Array: an Antenna Array variable, or text such as 'uca:5:0.2m'. A measured response is simulated too.
  • Sources: a list of (angle in degrees, SNR in dB), or with a waveform: 'noise', 'tone', 'qpsk', 'fm', 'melody' or 'chirp'. They can change while running.
  • Sample Rate (Hz): of the streams.
  • Frequency (Hz): the tuned frequency. None serves an array in wavelengths.
  • Gain Error (dB): rms over the channels.
  • Phase Error (deg): rms over the channels.
  • Coupling (dB): between neighbours, such as -30, or None.
  • Seed: the same seed gives the same samples and errors.
  • Real Time: pace the streams, so that no Throttle block is needed.

  A source may also be a dictionary, such as dict(angle=20, snr_db=5, waveform='fm', offset=100e3, bandwidth=12.5e3). Its other keys are elevation in degrees; frequency in Hz, in place of offset; start, duration and period in seconds, which key it on and off; hops, a list of Hz; speed in degrees a second; and echo_of, the index of its parent. The angle, elevation and SNR may be functions of time, such as lambda t: 10 * t.

file_format: 1
