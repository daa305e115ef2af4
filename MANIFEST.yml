title: gr-resdoa
version: 0.2.0
brief: Directions and places of radio signals from an antenna array of any shape
tags: [doa, direction finding, antenna array, krakensdr, usrp, neural network, spectrum survey, beamforming, geolocation]
author: [The gr-resdoa authors]
copyright_owner: [The gr-resdoa authors]
license: GPL-3.0-or-later
gr_supported_version: ["3.10"]
description: |-
  Blocks that take coherent streams from a KrakenSDR, USRPs, a recording or a simulation, and give the directions of
  their sources as a stream, as tags and as messages, without being told how many there are. With a survey of every
  signal in the band, a beamformer, a transmitter locator and live map, calibration and measured antennas, tracking, a
  live display and SigMF recording.
