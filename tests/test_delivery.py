# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports reach every receiver, without piling up, and a flowgraph leaves nothing behind."""

import gc
import resource
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pmt
import pytest
from flowgraphs import feed, inbox, run, running, tag, wait_for
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.blocks import report_block
from gnuradio.resdoa.blocks.report_messages import batch_from_pmt, report_from_pmt
from gnuradio.resdoa.streams import batching
from gnuradio.resdoa.streams.reports import Reports
from scenes import UCA5, samples, text

SIGNAL = samples(UCA5, [100], length=16_000)


class Collector(report_block.ReportBlock):
    """Takes reports only while ``open`` is set."""

    def __init__(self):
        super().__init__()
        self.batches, self.open = [], threading.Event()
        self.open.set()

    def take(self, reports):
        self.open.wait()
        self.batches.append(reports)

    def offsets(self):
        return Reports.concatenate(self.batches[:])["offset"].tolist()


class Stranger(gr.basic_block):
    """A block that is not ours, which takes messages only while ``open`` is set."""

    def __init__(self):
        super().__init__("stranger", None, None)
        self.count, self.open = 0, threading.Event()
        self.message_port_register_in(pmt.intern("doa"))
        self.set_msg_handler(pmt.intern("doa"), self.take)

    def take(self, _):
        self.open.wait()
        self.count += 1


def finder_of(top, x=SIGNAL, repeat=False, **options):
    finder = resdoa.direction_finder(text(UCA5), 16, method="bartlett", sources=1, **options)
    feed(top, x, finder, repeat=repeat)
    return finder


def test_batch_and_doa_carry_the_same_reports_to_us_and_to_others():
    top, by_doa, by_batch, by_dictionaries, store = (
        gr.top_block(),
        *(Collector() for _ in range(3)),
        blocks.message_debug(),
    )
    finder = finder_of(top)
    top.msg_connect(finder, "doa", by_doa, "doa")
    top.msg_connect(finder, "batch", by_batch, "doa")
    top.msg_connect(finder, "batch", store, "store")
    dictionaries = blocks.message_debug()
    top.msg_connect(finder, "doa", dictionaries, "store")
    run(top)
    for index in range(dictionaries.num_messages()):
        by_dictionaries.insert_tail(pmt.intern("doa"), dictionaries.get_message(index))
    by_dictionaries.stop()
    sent = [report for index in range(store.num_messages()) for report in batch_from_pmt(store.get_message(index))]
    assert [report.offset for report in sent] == list(range(0, 16_000, 16))
    assert all(list(Reports.concatenate(block.batches)) == sent for block in (by_doa, by_batch, by_dictionaries))


@pytest.mark.parametrize(
    ("receiver", "port", "tracked"),
    [(Collector, "doa", False), (Collector, "batch", True), (Stranger, "doa", False), (Stranger, "doa", True)],
)
def test_a_stalled_receiver_holds_the_stream_back_and_loses_nothing(monkeypatch, receiver, port, tracked):
    monkeypatch.setattr(report_block, "MOST_QUEUED_REPORTS", 100)
    monkeypatch.setattr(report_block, "MOST_QUEUED_BATCHES", 2)
    monkeypatch.setattr(batching, "MOST_UNDER_WAY", 100)
    top, receiver = gr.top_block(), receiver()
    finder, tracker = finder_of(top, np.tile(SIGNAL, 8)), resdoa.tracker(rate=1e9)
    receiver.open.clear()
    top.msg_connect(finder, port, tracker if tracked else receiver, "doa")
    if tracked:
        top.msg_connect(tracker, "tracks", receiver, "doa")
    with running(top):
        wait_for(lambda: finder.stages[0].nitems_written(0) == 8000 and finder.estimator.nitems_read(0))
        time.sleep(0.5)
        held_at = finder.estimator.nitems_read(0)
        receiver.open.set()
        taken = (lambda: receiver.count) if isinstance(receiver, Stranger) else lambda: len(receiver.offsets())
        wait_for(lambda: taken() == 8000 - tracked)  # the tracker's clock starts with the first window
    assert held_at <= 1000


def swept_covariances(count):
    """Windows whose one source moves on by a degree each, and those angles."""
    angles = np.arange(count) % 359 - 179.0
    waves = resdoa.parse_array(text(UCA5)).steering(angles)
    return (100 * waves[:, :, None] * waves[:, None].conj() + np.eye(5)).astype(np.complex64), angles


@pytest.mark.parametrize("most", [10**8, 5000, 300], ids=["any", "a piece and a bit", "under a piece"])
@pytest.mark.parametrize("count", [4097, 8192, 30_001])
def test_a_backlog_that_is_estimated_ahead_comes_out_whole_and_in_order(count, most):
    matrices, angles = swept_covariances(count)
    retunes = [tag(item, "rx_freq", 1e8 + item) for item in (4000, 4096, 6000)]
    top, source = gr.top_block(), blocks.vector_source_c(matrices.ravel(), False, 25, retunes)
    estimator, sink, collector = resdoa.angle_estimator(text(UCA5)), blocks.vector_sink_f(4), Collector()
    source.set_min_output_buffer(0, 65536)
    estimator.set_max_noutput_items(most)
    top.connect(source, estimator, sink)
    top.msg_connect(estimator, "doa", collector, "doa")
    run(top)
    assert np.abs(np.reshape(sink.data(), (-1, 4))[:, 0] - angles).max() < 0.1
    assert collector.offsets() == list(range(0, 500 * count, 500))
    assert [tag.offset for tag in sink.tags()] == list(range(count))
    assert all(report_from_pmt(tag.value).offset == 500 * tag.offset for tag in sink.tags()[::97])
    assert Reports.concatenate(collector.batches)["rx_freq"][4095:4097].tolist() == [1e8 + 4000, 1e8 + 4096]


def test_stopping_reports_every_window_that_was_taken():
    top, source = gr.top_block(), blocks.vector_source_c(swept_covariances(359)[0].ravel(), True, 25)
    estimator, collector = resdoa.angle_estimator(text(UCA5)), Collector()
    source.set_min_output_buffer(0, 65536)
    top.connect(source, estimator, blocks.null_sink(16))
    top.msg_connect(estimator, "doa", collector, "doa")
    with running(top):
        wait_for(lambda: estimator.nitems_read(0) > estimator.nitems_written(0) > 10_000)
    assert collector.offsets() == list(range(0, 500 * estimator.nitems_read(0), 500))


def test_a_receiver_outlives_the_first_of_two_senders():
    top, collector = gr.top_block(), Collector()
    for x in (SIGNAL[:, :16], np.tile(SIGNAL, 10)):
        top.msg_connect(finder_of(top, x), "doa", collector, "doa")
    run(top)
    assert len(collector.offsets()) == 10_001


def test_reports_go_on_through_locks_and_restarts_until_disconnected():
    top, collector, other = gr.top_block(), Collector(), Collector()
    finder, made = finder_of(top, repeat=True), []
    finder.estimator.listeners.append(lambda reports: made.extend(reports["offset"]))
    for receiver in (collector, other):
        top.msg_connect(finder, "doa", receiver, "doa")

    def more():
        seen = len(collector.batches)
        wait_for(lambda: len(collector.batches) > seen + 2)

    with running(top):
        more()
        top.lock()
        top.msg_disconnect(finder, "doa", other, "doa")
        top.unlock()
        until_then = len(other.batches)
        more()
    with running(top):
        more()
    assert collector.offsets() == made and len(other.batches) == until_then


def test_a_finished_flowgraph_is_freed_and_leaves_the_process_as_it_was():
    gc.collect()
    before = gr.buffer_ncurrently_allocated(), sys.getswitchinterval(), sys.excepthook
    top = gr.top_block()
    finder = finder_of(top, sample_rate=1e6, bandwidth=5e5, calibration=True)
    messages = inbox(top, finder, "doa")
    assert sys.getswitchinterval() == before[1]
    run(top)
    assert len(messages()) > 400
    del top, finder, messages
    gc.collect()
    assert (gr.buffer_ncurrently_allocated(), sys.getswitchinterval(), sys.excepthook) == before


def test_a_full_disk_leaves_only_whole_rows(tmp_path):
    program = f"""
from gnuradio.resdoa.outputs.log_writer import ReportLog, Reports
log = ReportLog({str(tmp_path / "log.csv")!r})
while True:
    log.add(Reports.from_fields(angles=[[10, 20]] * 7, sigmas=1, snr_db=5))
"""

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    done = subprocess.run(
        [sys.executable, "-B", "-c", program], preexec_fn=fill_the_disk, capture_output=True, text=True
    )
    content = (tmp_path / "log.csv").read_text()
    assert "log.csv" in done.stderr.splitlines()[-1] and content.endswith(",2\n") and content.count("\n") % 14 == 1
