# SPDX-License-Identifier: GPL-3.0-or-later
"""Samples in, transmissions out: the whole survey, with no GNU Radio."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from .. import checks
from ..arrays.text import ArrayName, as_array
from ..arrays.view import mirror_axis_of
from ..calibration.corrector import Corrector
from ..calibration.files import Entry, FileNames
from ..errors import ParameterError
from ..estimation.estimator import Estimator
from ..streams.stamping import KnowsPositions
from ..streams.tags import StreamTags, Timeline
from .coherence import TILE_FRAMES
from .emitters import Emitters
from .filter_bank import FilterBank
from .history import History
from .linking import Link, Linker
from .records import Emitter, Findings, Transmission
from .scan import Scan
from .slab_search import Searched, SlabSearch, compile_kernels
from .totals import Totals
from .tuning import Clock, Tuning, slab_shape

BEARING_SECONDS = 0.4  # sees through a moving car's fades
LEAST_LAST_BEARING = 0.2  # share of that, under which a long transmission's tail gets no bearing of its own


class Survey:
    """Finds every transmission in L coherent streams, with its direction. There is nothing to set.

    Args:
        array: The array, its text form or its file.
        sample_rate: In Hz, until a tag gives another.
        frequency: Tuned frequency in Hz, until a tag gives another.
        calibration: A calibration file.
        resolution: The width of a bin in Hz. Left out, it is near 2.4 kHz. A frame lasts its inverse.
        remove_dc: Take a bare carrier within about 50 Hz of the tuned frequency for the receiver's offset.
        elevation: Estimate elevation too.
        sector: Seek angles only from the first to the second, clockwise.
        positions: Where the array is, if the stream's tags do not say.
        scan: Steps to take. The findings say when to tune the radio, and samples from elsewhere are passed over.

    Attributes:
        row_seconds: If set, the findings hold a waterfall with rows of about this length.
        most_seconds: If set, samples after so many seconds' worth are passed over; and so for a scan's ``most_sweeps``.
        seconds: Of signal searched so far.
    """

    def __init__(
        self,
        array: ArrayName,
        sample_rate: float | None = None,
        frequency: float | None = None,
        *,
        calibration: FileNames | None = None,
        resolution: float | None = None,
        remove_dc: bool = True,
        elevation: bool = False,
        sector: tuple[float, float] | None = None,
        positions: KnowsPositions | None = None,
        scan: Scan | None = None,
    ) -> None:
        self.array, self.scan = as_array(array), scan
        self._estimator = Estimator(self.array, elevation=elevation, sector=sector)
        self._corrector, self._is_corrected = Corrector(self.array, calibration), bool(calibration)
        self._resolution, self._remove_dc = checks.optional("resolution", resolution), remove_dc
        rate, frequency = checks.optional("sample_rate", sample_rate), checks.optional("frequency", frequency)
        self._timeline, self._history = Timeline(StreamTags(rx_rate=rate, rx_freq=frequency)), History(positions)
        self._clock, self._emitters, self._findings = Clock(), Emitters(), Findings()
        self._tuning: Tuning | None = None  # of the run under way
        self._shape, self._frame, self._offset, self._taken = (0, 0), 0, 0, 0.0
        self._worker = ThreadPoolExecutor(1, "resdoa-survey")  # searches one slab while the caller fills the next
        self._searching: Future[Searched] | None = None
        self.row_seconds: float | None = None
        self.most_seconds: float | None = None
        self.most_sweeps: float | None = None
        self.seconds = 0.0

    @property
    def is_over(self) -> bool:
        """Whether it has had ``most_seconds`` or ``most_sweeps``."""
        swept = self.scan is not None and self.scan.sweeps >= (self.most_sweeps or math.inf)
        return swept or self._taken >= (self.most_seconds or math.inf)

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first samples do not wait for it."""
        self._estimator.warm_up()
        compile_kernels()

    def push(self, samples: Sequence[np.ndarray] | np.ndarray, tags: StreamTags | None = None) -> Findings:
        """Take ``samples`` [L, n], with any ``tags`` on the first of them. What they hold comes in later calls."""
        if len(samples) != self.array.elements or {np.shape(row) for row in samples} != {(np.size(samples[0]),)}:
            raise ParameterError(
                f"{self.array} needs samples as {self.array.elements} equal rows, one for each channel"
            )
        if tags is not None:
            self._follow(tags)
        count, first = len(samples[0]), 0
        wanted = self._wanted(count) if count else 0
        samples = [row[:wanted] for row in samples]
        while first < wanted:
            tuning = self._tuning or self._begin_run()
            reached = self._bank.push(samples, first)
            self._offset, first = self._offset + reached - first, reached
            if self._bank.filled == self._bank.frames:
                self._search(tuning)
        if self._tuning and self._searching and self._searching.done():
            self._collect(self._tuning)
        if wanted < count or self._findings.tune:
            self._end_run()
        self._offset += count - wanted
        findings, self._findings = self._findings, Findings()
        return findings

    def calibrate(self, entry: Entry) -> Findings:
        """Use a calibration that has just been measured. The transmissions so far end here."""
        self._corrector.take_measured(entry, self._timeline.at(self._offset))
        self._is_corrected = True
        return self.finish()

    def finish(self) -> Findings:
        """Search the last samples, and end every transmission. More samples may follow, as after a gap."""
        self._end_run()
        findings, self._findings = self._findings, Findings()
        return findings

    def emitters(self) -> list[Emitter]:
        """Those heard so far, by frequency."""
        return self._emitters.table({link.emitter for link in self._linker.links} if self._tuning else ())

    def _follow(self, tags: StreamTags) -> None:
        before = self._timeline.at(self._offset)
        broken = self._timeline.update(self._offset, tags)
        after = self._timeline.at(self._offset)
        if broken or any(getattr(before, key) != getattr(after, key) for key in ("calibrated", "rx_freq", "rx_rate")):
            self._end_run()
        self._history.follow(self._offset, tags)
        if after.rx_rate:
            self._clock.follow(self._offset, after.rx_rate, after.rx_time)

    def _wanted(self, count: int) -> int:
        """How many of the next ``count`` samples to survey."""
        tags = self._timeline.at(self._offset)
        if not tags.rx_rate:
            raise ParameterError("the survey needs the sample rate: set it, or send an rx_rate tag")
        if self.is_over:
            return 0
        if self.most_seconds:
            count = min(count, math.ceil((self.most_seconds - self._taken) * tags.rx_rate))
        if self.scan:
            count, self._findings.tune = self.scan.take(count, tags.rx_freq, tags.rx_rate)
        self._taken += count / tags.rx_rate
        return count

    def _begin_run(self) -> Tuning:
        tags = self._timeline.at(self._offset)
        assert tags.rx_rate
        if self.array.in_metres and not tags.rx_freq:
            raise ParameterError(f"{self.array} is in metres: set the frequency, or send an rx_freq tag")
        shape = slab_shape(self.array.elements, tags.rx_rate, self._resolution)
        if shape != self._shape:
            self._shape = shape
            self._bank = FilterBank(self.array.elements, *shape)
            self._slab_search = SlabSearch(self._estimator, *shape, self._remove_dc)
        self._bank.restart()
        self._clock.follow(self._offset, tags.rx_rate, tags.rx_time)
        calibrated = self._corrector.is_calibrated(tags) if self._is_corrected else tags.calibrated
        entry = self._corrector.entry_for(tags)
        self._tuning = Tuning(self._offset, self._clock.seconds, tags.rx_rate, shape[0], tags, calibrated, entry)
        self._linker, self._frame = Linker(shape[0], self._tuning.bin_width), 0
        return self._tuning

    def _end_run(self) -> None:
        if tuning := self._tuning:
            self._search(tuning)
            self._collect(tuning, last=True)
            self._tuning = None
            self._report(tuning, self._linker.take_ended(math.inf))

    def _search(self, tuning: Tuning) -> None:
        """Start on the cells so far, once the slab before them is done."""
        self._collect(tuning)
        cells = self._bank.take()
        if len(cells) >= TILE_FRAMES:
            self._searching = self._worker.submit(
                self._slab_search.search, cells, tuning, self._frame, self.row_seconds
            )

    def _collect(self, tuning: Tuning, last: bool = False) -> None:
        """Wait for the slab that is being searched, if any, and follow its clusters."""
        searching, self._searching = self._searching, None
        if searching is None:
            return
        frames, clusters, waterfall = searching.result()
        centre, rate = tuning.frequency(), tuning.sample_rate
        if scan := self.scan:
            clusters = [each for each in clusters if scan.covers(tuning.frequency(each.lead.centre), centre, rate)]
        self._linker.add(clusters)
        self._findings.waterfalls += [waterfall] if waterfall else []
        self._frame, self.seconds = self._frame + frames, self.seconds + frames / tuning.bin_width
        now = tuning.start + tuning.sample(self._frame) / rate
        self._emitters.watch(centre - rate / 2, centre + rate / 2, frames / tuning.bin_width, now)
        if not last:
            self._report(tuning, self._linker.take_ended(self._frame))

    def _report(self, tuning: Tuning, ended: list[Link]) -> None:
        """Give a bearing for each transmission that is due one, and a line for each that has ``ended``."""
        period, going = BEARING_SECONDS * tuning.bin_width, self._linker.links
        due = [link for link in going if link.recent.stop - link.recent.start >= period]
        for link in sorted(due + ended, key=lambda link: link.recent.start):
            if link.recent.located:
                busy = {other.emitter for other in going if other.whole.stop > link.recent.start}
                bearing = self._emitters.hear(self._describe(link.recent, link.emitter, tuning), busy)
                if not link.emitter or link.recent.frames > LEAST_LAST_BEARING * period or link in going:
                    self._findings.bearings.append(bearing)
                if not link.emitter and link in going:
                    self._findings.begun.append(bearing)
                link.emitter = bearing.emitter
            link.recent = Totals(tuning.bins)
        lines = [self._describe(link.whole, link.emitter, tuning) for link in ended if link.emitter]
        self._findings.transmissions += sorted(lines, key=lambda line: line.start)

    def _describe(self, totals: Totals, emitter: int, tuning: Tuning) -> Transmission:
        # No frame is centred on a run's first or last samples, so what reaches its ends is taken to pass them.
        first = tuning.sample(totals.start) if totals.start else 0
        to_the_end = self._tuning is None and totals.stop >= self._frame
        last = self._offset - tuning.offset if to_the_end else tuning.sample(totals.stop)
        seconds, offset = first / tuning.sample_rate, tuning.offset + first
        centre, width, snr_db = totals.band()
        line = Transmission(
            start=tuning.start + seconds,
            duration=(last - first) / tuning.sample_rate,
            frequency=tuning.frequency(centre),
            bandwidth=width * tuning.bin_width,
            snr_db=snr_db,
            emitter=emitter,
            offset=offset,
            samples=last - first,
            time=tuning.tags.rx_time and float(tuning.tags.rx_time) + seconds,
            calibrated=tuning.calibrated,
            **totals.direction(),
        )
        line = self._history.stamp(line)
        if line.stale_fix is None or self.array.surrounds:
            return line
        return line._replace(mirror_axis=mirror_axis_of(self.array))
