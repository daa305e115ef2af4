# SPDX-License-Identifier: GPL-3.0-or-later
"""Builds and runs the tests' flowgraphs, and runs the command line."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pmt
from gnuradio import blocks, gr


def tag(offset, key, value):
    made = gr.tag_t()
    made.offset, made.key, made.value = offset, pmt.intern(key), pmt.to_pmt(value)
    return made


def time_tag(offset, seconds):
    made = tag(offset, "rx_time", 0)
    made.value = pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(seconds % 1))
    return made


def feed(top, x, block, tags=(), repeat=False, chunk=None):
    """Connect the rows of ``x``, or the outputs of a source block, to the inputs of ``block``."""
    for channel in range(len(x) if isinstance(x, np.ndarray) else x.output_signature().min_streams()):
        source = (x, channel)
        if isinstance(x, np.ndarray):
            source = blocks.vector_source_c(x[channel], repeat, 1, list(tags))
            if chunk:
                whole, source = source, blocks.copy(gr.sizeof_gr_complex)
                source.set_max_noutput_items(chunk + channel)
                top.connect(whole, source)
        top.connect(source, (block, channel))


def run(top, seconds=40):
    """Run to the end; a hang fails the test rather than the suite."""
    thread = threading.Thread(target=top.run, daemon=True)
    thread.start()
    thread.join(seconds)
    hung = thread.is_alive()
    top.stop()
    assert not hung, "the flowgraph hung"


@contextmanager
def running(top):
    top.start()
    try:
        yield top
    finally:
        top.stop()
        top.wait()


def find(x, finder, tags=(), chunk=None):
    """Run ``finder`` over ``x``; return its angle vectors and the dictionaries in its tags."""
    width = finder.input_signature().min_streams() - 1
    top, sink = gr.top_block(), blocks.vector_sink_f(width)
    feed(top, x, finder, tags, chunk=chunk)
    top.connect(finder, sink)
    run(top)
    return np.reshape(sink.data(), (-1, width)), [pmt.to_python(t.value) for t in sink.tags() if str(t.key) == "doa"]


def listen(finder):
    """A list that fills with the finder's reports."""
    reports = []
    finder.estimator.listeners.append(reports.extend)
    return reports


def inbox(top, block, port):
    """A function that gives the messages so far."""
    store = blocks.message_debug()
    top.msg_connect(block, port, store, "store")
    return lambda: [pmt.to_python(store.get_message(index)) for index in range(store.num_messages())]


def commander(top, block, port="command"):
    """A function that sends a message to ``block`` over a real connection."""
    sender = gr.basic_block("sender", None, None)
    sender.message_port_register_out(pmt.intern("out"))
    top.msg_connect(sender, "out", block, port)
    return lambda message: sender.message_port_pub(
        pmt.intern("out"), message if isinstance(message, pmt.pmt_base) else pmt.to_pmt(message)
    )


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def command(*words):
    return [sys.executable, "-m", "gnuradio.resdoa", *map(str, words)]


def resdoa_command(*words, **options):
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=200, **options)
