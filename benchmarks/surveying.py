# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey: its speed, its load beside a KrakenSDR, and how faint a signal it finds."""

import multiprocessing
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from common import seconds_per_call
from gnuradio import gr, resdoa
from gnuradio.resdoa.arrays.directions import wrap
from gnuradio.resdoa.evaluation.tables import table
from gnuradio.resdoa.recordings.sigmf_writer import SigmfWriter
from gnuradio.resdoa.simulation.stream import SimulatedStream
from gnuradio.resdoa.streams.tags import StreamTags
from real_time import FRAME_LENGTHS, KRAKEN_RATE, resident_megabytes, v1_frame, v2_frame
from throughput import COMMAND

KRAKEN, TUNED = "uca:5:0.2m", 434e6
SCENE_SAMPLES, REPEATS = 1 << 21, 8
KINDS = {  # waveform, Hz and seconds
    "voice": ("fm", 11e3, 0.4),
    "key fob": ("qpsk", 30e3, 0.02),
    "collar": ("tone", 200.0, 0.02),
    "chirp": ("chirp", 125e3, 0.1),
    "packet": ("noise", 200e3, 0.002),
}


def transmitter(kind: str, snr_db: float, offset: float, rate: float, rng: np.random.Generator) -> resdoa.Source:
    """At a random angle and time. ``snr_db`` is in its own width."""
    waveform, width, duration = KINDS[kind]
    seconds = SCENE_SAMPLES / rate
    duration = min(duration, seconds / 2)
    keying = {"start": rng.uniform(0.05, 0.95) * (seconds - duration), "duration": duration}
    level = snr_db + 10 * np.log10(width / rate)
    return resdoa.Source(
        rng.uniform(-180, 180), level, waveform, offset, None if waveform == "tone" else width, **keying
    )


def band(array: str, rate: float, transmitters: int) -> np.ndarray:
    rng, kinds = np.random.default_rng(0), list(KINDS)
    offsets = np.linspace(-0.42, 0.42, transmitters) * rate
    sources = [transmitter(kinds[i % 5], rng.uniform(10, 35), offset, rate, rng) for i, offset in enumerate(offsets)]
    return SimulatedStream(resdoa.parse_array(array), rate, 0.5, 2).block(sources, TUNED, SCENE_SAMPLES)[0]


def survey_speed() -> Iterator[str]:
    cases = (
        (KRAKEN, 2.4e6, 0),
        (KRAKEN, 2.4e6, 20),
        (KRAKEN, 2.4e6, 60),
        ("uca:4:0.2m", 20e6, 20),
        ("uca:8:0.3m", 20e6, 20),
    )
    rows = [[array, f"{rate / 1e6:g}", count, *_speeds(array, rate, count)] for array, rate, count in cases]
    columns = ["array", "MS/s", "transmissions", "library", "block", "command", "command's start, s"]
    yield table(f"The survey, in times real time; transmissions are in each {SCENE_SAMPLES:,} samples", columns, rows)


def _speeds(array: str, rate: float, transmitters: int) -> list[str]:
    samples, survey, seconds = band(array, rate, transmitters), resdoa.Survey(array, rate, TUNED), SCENE_SAMPLES / rate
    survey.push(samples)
    library = seconds_per_call(lambda: survey.push(samples))
    with tempfile.TemporaryDirectory() as folder:
        short, long = (_record(Path(folder) / f"take{n}", array, rate, samples, n) for n in (1, 1 + REPEATS))
        top, source, block = gr.top_block(), resdoa.recording_source(long), resdoa.survey(array)
        for channel in range(len(samples)):
            top.connect((source, channel), (block, channel))
        started = time.perf_counter()
        top.run()
        flowgraph = (time.perf_counter() - started) / (1 + REPEATS)
        first, second = map(_command_seconds, (short, long))
    command = (second - first) / REPEATS
    return [*(f"{seconds / taken:.1f}" for taken in (library, flowgraph, command)), f"{first - command:.1f}"]


def _record(path: Path, array: str, rate: float, samples: np.ndarray, repeats: int) -> Path:
    writer = SigmfWriter(path, resdoa.parse_array(array), StreamTags(rx_rate=rate, rx_freq=TUNED), "", False)
    for _ in range(repeats):
        writer.write(list(samples))
    writer.close()
    return writer.meta_path


def _command_seconds(recording: Path) -> float:
    started = time.perf_counter()
    subprocess.run([*COMMAND, "survey", recording, "--format", "jsonl"], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def _serve_band(listener: socket.socket, protocol: int) -> None:
    """A busy band at Heimdall's real rate, to one client."""
    length, samples = FRAME_LENGTHS[protocol], 0.04 * band(KRAKEN, KRAKEN_RATE, 20)
    make = v1_frame if protocol == 1 else v2_frame
    frames = [bytearray(make(piece, TUNED, 0)) for piece in np.split(samples, SCENE_SAMPLES // length, axis=1)]
    client, started = listener.accept()[0], time.monotonic()
    with suppress(ConnectionError):
        for index in range(10**6):
            frame = frames[index % len(frames)]
            if protocol == 1:
                client.recv(64)
                frame[84:88] = index.to_bytes(4, "little")
            time.sleep(max(started + index * length / KRAKEN_RATE - time.monotonic(), 0))
            client.sendall(frame)


def survey_load() -> Iterator[str]:
    rows, processes = [], multiprocessing.get_context("spawn")
    for protocol in (1, 2):
        with socket.create_server(("127.0.0.1", 0)) as listener, processes.Pool(1) as client:  # its memory is its own
            server = processes.Process(target=_serve_band, args=(listener, protocol), daemon=True)
            server.start()
            rows.append([protocol, *client.apply(_load_behind, (protocol, listener.getsockname()[1]))])
            server.kill()
    columns = ["protocol", "of one core", "MB", "frames lost"]
    yield table("A KrakenSDR at 2.4 MS/s through the survey, tracker, locator and live page", columns, rows)


def _load_behind(protocol: int, port: int) -> list[object]:
    source = resdoa.kraken_source(protocol=protocol, port=port)
    top, survey, tracker = gr.top_block(), resdoa.survey(KRAKEN, position=(52.0, 5.0, 0.0)), resdoa.tracker()
    page = resdoa.map_server(KRAKEN, port=0)
    for channel in range(5):
        top.connect((source, channel), (survey, channel))
    top.msg_connect(survey, "doa", tracker, "doa")
    for receiver in (page, resdoa.locator()):
        top.msg_connect(tracker, "tracks", receiver, "doa")
    top.start()
    while survey.surveyor.seconds < 2:
        time.sleep(0.05)
    cpu, heard = time.process_time(), survey.surveyor.seconds
    while survey.surveyor.seconds < heard + 10:
        urlopen(f"http://127.0.0.1:{page.server.port}/map.json").read()
        time.sleep(1)
    load = (time.process_time() - cpu) / (survey.surveyor.seconds - heard)
    row = [f"{load:.0%}", resident_megabytes(), source.status.lost]
    top.stop()
    top.wait()
    return row


def survey_sensitivity() -> Iterator[str]:
    """Of 24 transmissions each, the share that gets a line within its band, half of its time and 5 degrees."""
    levels, rows, rng = (-12, -9, -6, -3, 0, 6, 12, 18), [], np.random.default_rng(1)
    for kind, (_, width, duration) in KINDS.items():
        shares = [np.mean([_found(kind, snr_db, rng) for _ in range(3)]) for snr_db in levels]
        rows.append([f"{kind}, {width / 1e3:g} kHz for {duration * 1e3:g} ms", *(f"{share:.0%}" for share in shares)])
    yield table(f"Found by {KRAKEN}, at an SNR in the signal's own width", ["", *(f"{s} dB" for s in levels)], rows)


def _found(kind: str, snr_db: float, rng: np.random.Generator) -> float:
    sources = [transmitter(kind, snr_db, offset, KRAKEN_RATE, rng) for offset in np.linspace(-1e6, 1e6, 8)]
    stream = SimulatedStream(resdoa.parse_array(KRAKEN), KRAKEN_RATE, 0.3, 1, seed=int(rng.integers(1 << 30)))
    survey = resdoa.Survey(KRAKEN, KRAKEN_RATE, TUNED)
    lines = survey.push(stream.block(sources, TUNED, SCENE_SAMPLES)[0]).transmissions + survey.finish().transmissions

    def agrees(line: tuple, source: resdoa.Source) -> bool:
        common = min(line.start + line.duration, source.start + source.duration) - max(line.start, source.start)
        in_band = abs(line.frequency - TUNED - source.offset) < max(KINDS[kind][1] / 2, 2e3)
        return in_band and 2 * common > max(line.duration, source.duration) and abs(wrap(line.angle - source.angle)) < 5

    return float(np.mean([any(agrees(line, source) for line in lines) for source in sources]))
