# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pmt
import pytest
from flowgraphs import running, wait_for
from gnuradio import blocks, gr, resdoa
from scenes import write_sigmf

RATE = 20_000


@pytest.mark.parametrize("restart", ["unlock", "start"])
def test_a_restarted_source_says_its_state_again_with_the_right_time(tmp_path, restart):
    counting = np.tile(np.arange(30 * RATE, dtype=np.complex64), (2, 1))
    capture = {"core:sample_start": 0, "core:frequency": 433e6, "core:datetime": "1970-01-01T00:01:40Z"}
    path = write_sigmf(tmp_path / "take", counting, [capture], core_sample_rate=RATE)
    top, source = gr.top_block(), resdoa.recording_source(path, throttle=True)
    early, late = blocks.vector_sink_c(), blocks.vector_sink_c()
    top.connect((source, 0), early)
    top.connect((source, 1), blocks.null_sink(gr.sizeof_gr_complex))
    with running(top):
        wait_for(early.tags)
        top.lock() if restart == "unlock" else (top.stop(), top.wait())
        top.connect((source, 1), late)
        getattr(top, restart)()
        wait_for(late.data)
    tags = {str(tag.key): pmt.to_python(tag.value) for tag in late.tags()}
    assert (tags["rx_freq"], tags["rx_rate"], tags["rx_gap"]) == (433e6, RATE, True)
    assert sum(tags["rx_time"]) == pytest.approx(100 + late.data()[0].real / RATE, abs=0.1 / RATE)
