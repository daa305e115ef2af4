title: gr-resdoa
version: 0.1.0
brief: Directions of radio signals from an antenna array, with a residual network and maximum likelihood
tags: [doa, direction finding, antenna array, krakensdr, usrp, neural network]
author: [The gr-resdoa authors]
copyright_owner: [The gr-resdoa authors]
license: GPL-3.0-or-later
gr_supported_version: ["3.10"]
description: |-
  Blocks that take coherent streams from a KrakenSDR, USRPs, a recording or a simulation, and give the directions of
  their sources as a stream, as tags and as messages, without being told how many there are. With calibration, channel
  selection, tracking, a live display, SigMF recording and output for mapping tools.
