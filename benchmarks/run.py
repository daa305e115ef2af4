# SPDX-License-Identifier: GPL-3.0-or-later
"""Times the product, and prints Markdown tables. Use an idle machine: ``./run python benchmarks/run.py [NAME...]``."""

import os
import subprocess
import sys

os.environ["GR_CONF_LOG_LOG_FILE"] = "stderr"

import antennas
import estimation
import listening
import locating
import real_time
import recordings
import surveying
import throughput

BENCHMARKS = {
    function.__name__: function
    for function in (
        throughput.library, estimation.any_array, throughput.flowgraphs, throughput.reports, throughput.files,
        recordings.recordings, antennas.calibration, antennas.sweep_accuracy,
        listening.beamformer_speed, listening.beamformer_quality, listening.display_speed,
        surveying.survey_speed, surveying.survey_load, surveying.survey_sensitivity,
        locating.places, locating.day, locating.misses,
        throughput.training, real_time.latency, real_time.kraken, real_time.compilation, real_time.memory,
    )
}  # fmt: skip

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {', '.join(unknown)}: choose from {', '.join(BENCHMARKS)}")
    if len(names) == 1:
        print(*BENCHMARKS[names[0]](), sep="\n")
    else:
        for name in names:  # each in its own process, so that none inherits another's memory
            subprocess.run([sys.executable, __file__, name], check=True)
