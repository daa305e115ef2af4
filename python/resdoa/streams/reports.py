# SPDX-License-Identifier: GPL-3.0-or-later
"""The one record of a result. Tags, messages, batches, logs and the command line all derive from :class:`Report`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np

from ..errors import ParameterError
from ..estimation.estimates import Estimates
from .fields import Field, Flag, Instant, Listed, ListedPerSource, PerSource
from .tags import Time


class Report(NamedTuple):
    """One window's result. Field names are the keys of a ``doa`` dictionary, which leaves out whatever is None.

    Attributes:
        angles: Degrees, strongest source first.
        sigmas: One standard error of each, in degrees.
        snr_db: SNR of each at one element.
        offset: The window's first sample, counted at the finder's input.
        valid: False if the window could not be used.
        fit: From 0, nothing like this array, to 1.
        rx_time: Time of the first sample.
        rx_freq: Frequency of the signal in Hz.
        calibrated: Whether the channels' phases were aligned for this frequency.
        overdrive: True if a receiver was clipping.
        truth: A simulation's true angles.
        ids: A tracker's identity for each angle, from 1.
        elevations: Degrees up, for each angle.
        elevation_sigmas: One standard error of each.
        aliases: For each angle, up to three others that the array cannot tell from it.
        bad_channels: The channels, from 0, that were dead or incoherent.
        duration: Seconds from the first sample to the end.
        bandwidth: The selected channel's width in Hz.
        latitude: Of the array, at the window's middle, in degrees north.
        longitude: In degrees east.
        heading: Degrees from true north to the array's forward direction.
        stale_fix: True if the position is old or missing.
        mirror_axis: On a line, the angle of its axis: a source at t could as well be at 2 * mirror_axis - t.
        dwell: True if it comes from the summed covariance of many windows.
    """

    angles: Annotated[list[float], PerSource("f4", decimals=4, column="angle")]
    sigmas: Annotated[list[float], PerSource("f4", decimals=6, column="sigma")]
    snr_db: Annotated[list[float], PerSource("f4", decimals=2)]
    offset: Annotated[int, Field("i8", absent=-1)]
    valid: Annotated[bool, Flag()]
    fit: Annotated[float, Field("f4", decimals=3)]
    rx_time: Annotated[Time | None, Instant(decimals=6)] = None
    rx_freq: Annotated[float | None, Field("f8")] = None
    calibrated: Annotated[bool | None, Flag()] = None
    overdrive: Annotated[bool | None, Flag()] = None
    truth: Annotated[tuple[float, ...] | None, Listed("f4", decimals=4, in_itself=True)] = None
    ids: Annotated[list[int] | None, PerSource("u4", absent=0, column="id")] = None
    elevations: Annotated[list[float] | None, PerSource("f4", decimals=4, column="elevation")] = None
    elevation_sigmas: Annotated[list[float] | None, PerSource("f4", decimals=6, column="elevation_sigma")] = None
    aliases: Annotated[list[list[float]] | None, ListedPerSource("f4", decimals=4)] = None
    bad_channels: Annotated[tuple[int, ...] | None, Listed("i4", absent=-1)] = None
    duration: Annotated[float | None, Field("f8", decimals=9)] = None
    bandwidth: Annotated[float | None, Field("f8")] = None
    latitude: Annotated[float | None, Field("f8", decimals=7)] = None
    longitude: Annotated[float | None, Field("f8", decimals=7)] = None
    heading: Annotated[float | None, Field("f4", decimals=2)] = None
    stale_fix: Annotated[bool | None, Flag()] = None
    mirror_axis: Annotated[float | None, Field("f4", decimals=4)] = None
    dwell: Annotated[bool | None, Flag()] = None


FIELDS: dict[str, Field] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(Report, include_extras=True).items()
}
REQUIRED = tuple(name for name in FIELDS if name not in Report._field_defaults)

Layout = tuple[tuple[str, tuple[int, ...]], ...]


@lru_cache(256)
def record_type(layout: Layout) -> np.dtype:
    """The structured type that holds these fields, each with its shape."""
    return np.dtype([(name, "<" + FIELDS[name].dtype, shape) for name, shape in layout])


class Reports:
    """N reports in a structured array, which has only the fields that some of them use.

    ``reports["angles"]`` is a field as an array. One with an entry for each source is [N, K], padded at the end. What
    is unknown reads as NaN, as -1 in flags and ``bad_channels``, and as 0 in ``ids``. A slice, mask or index array
    selects reports; an integer, or iterating, gives :class:`Report` tuples.

    Attributes:
        records: The structured array. Receivers share it, so it is never written to.
        dwells: The dwells that ended during these windows, or None if the sender makes none.

    >>> reports = Reports.from_fields(angles=[[25.0], [np.nan]], sigmas=1, snr_db=10, offset=[0, 500], rx_freq=1e8)
    >>> reports.counts, reports[0].angles, reports["heading"]
    (array([1, 0]), [25.0], array([nan, nan], dtype=float32))
    """

    def __init__(self, records: np.ndarray, dwells: "Reports | None" = None) -> None:
        self.records, self.dwells = records, dwells

    @classmethod
    def from_fields(cls, **fields: Any) -> "Reports":
        """From ``angles`` [N, K], and other fields as arrays or as one value for all. None leaves a field out."""
        given = {"offset": 0, "valid": True, "fit": 1.0} | fields
        if unknown := given.keys() - FIELDS.keys():
            raise ParameterError(f"a report has no field {', '.join(sorted(unknown))}")
        arrays = {name: np.asarray(given[name]) for name in FIELDS if given.get(name) is not None}
        if missing := [name for name in REQUIRED if name not in arrays]:
            raise ParameterError(f"a report needs {', '.join(missing)}")
        length, width = arrays["angles"].shape
        layout = tuple(
            (name, array.shape[-1:] if isinstance(FIELDS[name], Listed) else FIELDS[name].shape(width))
            for name, array in arrays.items()
        )
        records = np.empty(length, record_type(layout))
        for name, array in arrays.items():
            records[name] = array
        return cls(records)

    @classmethod
    def from_estimates(cls, estimates: Estimates, **fields: Any) -> "Reports":
        """What an estimator found, with other ``fields`` as for :meth:`from_fields`."""
        width = max(int(np.isfinite(estimates.angles).any(axis=0).sum()), 1)
        for name, field in FIELDS.items():
            if isinstance(field, PerSource) and (values := getattr(estimates, name, None)) is not None:
                fields[name] = values[:, :width]
        if (bad := estimates.bad_channels) is not None and bad.any():
            first = np.argsort(~bad, axis=1, kind="stable")[:, : bad.sum(axis=1).max()]
            fields["bad_channels"] = np.where(np.take_along_axis(bad, first, axis=1), first, -1)
        return cls.from_fields(valid=estimates.valid, fit=estimates.fit, **fields)

    @classmethod
    def from_values(cls, columns: Mapping[str, Sequence[Any]]) -> "Reports":
        """From each field's Python values, as :class:`Report` holds them."""
        used = {name: values for name, values in columns.items() if name in REQUIRED or _any_known(values)}
        counts = list(map(len, used["angles"]))
        for name, values in used.items():
            if isinstance(FIELDS[name], PerSource) and any(
                value is not None and len(value) != count for value, count in zip(values, counts, strict=True)
            ):
                raise ParameterError(f"a report needs as many {name} as angles")
        width = max([1, *counts])
        return cls.from_fields(**{name: FIELDS[name].array(values, width) for name, values in used.items()})

    @classmethod
    def of(cls, reports: Iterable[Report]) -> "Reports":
        columns = list(zip(*reports, strict=True)) or [()] * len(FIELDS)
        return cls.from_values(dict(zip(FIELDS, columns, strict=True)))

    @classmethod
    def concatenate(cls, batches: Sequence["Reports"]) -> "Reports":
        """One batch of all their reports, and of all their dwells."""
        if len(batches) == 1:
            return batches[0]
        if not batches:
            return cls.of([])
        shapes: dict[str, tuple[int, ...]] = {}
        for layout in {batch.layout for batch in batches}:
            shapes |= {name: max(shape, shapes.get(name, ())) for name, shape in layout}
        width = shapes["angles"][0]
        layout = tuple((name, max(shapes[name], FIELDS[name].shape(width))) for name in FIELDS if name in shapes)
        records = np.concatenate([batch._laid_out(layout) for batch in batches], dtype=record_type(layout))
        dwells = [batch.dwells for batch in batches if batch.dwells is not None]
        return cls(records, cls.concatenate(dwells) if dwells else None)

    @property
    def names(self) -> tuple[str, ...]:
        """The fields that it holds."""
        return self.records.dtype.names or ()

    @property
    def layout(self) -> Layout:
        return tuple((name, self.records.dtype[name].shape) for name in self.names)

    @cached_property
    def counts(self) -> np.ndarray:
        """[N] number of sources."""
        return np.count_nonzero(~np.isnan(self.records["angles"]), axis=1)

    def times(self, sample_rate: float | None = None) -> np.ndarray:
        """[N] seconds at which each starts: its ``rx_time``, or else its offset over ``sample_rate``, or else NaN."""
        counted = self.records["offset"] / (sample_rate or np.nan)
        if "rx_time" not in self.names:
            return counted
        told = self.records["rx_time"][:, 0] + self.records["rx_time"][:, 1]
        return np.where(np.isnan(told), counted, told)

    def changes(self, names: Iterable[str]) -> np.ndarray:
        """[N - 1] true where a report differs from the one before in any of these fields."""
        changed = np.zeros(max(len(self) - 1, 0), bool)
        for name in set(names) & set(self.names):
            later, earlier = self.records[name][1:], self.records[name][:-1]
            differs = (later != earlier) & ~(np.isnan(later) & np.isnan(earlier))
            changed |= differs.any(axis=tuple(range(1, differs.ndim)))
        return changed

    def with_fields(self, **fields: Any) -> "Reports":
        """A copy with these fields added, replaced or, if None, removed. It has no dwells."""
        return self.from_fields(**{name: self.records[name] for name in self.names} | fields)

    def values(self, name: str) -> list[Any]:
        """A field's Python value in each report."""
        return FIELDS[name].values(self[name], self.counts) if name in self.names else [None] * len(self)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key in self.names:
                return self.records[key]
            field = FIELDS[key]
            return np.full((len(self), *field.shape(self.records["angles"].shape[1])), field.absent, field.dtype)
        if isinstance(key, int | np.integer):
            return next(iter(Reports(self.records[[int(key)]])))
        return Reports(self.records[key])

    def __iter__(self) -> Iterator[Report]:
        columns = (self.values(name) if name in self.names else repeat(None) for name in FIELDS)
        return map(Report._make, zip(*columns, strict=False))

    def __len__(self) -> int:
        return len(self.records)

    def _laid_out(self, layout: Layout) -> np.ndarray:
        """The records in a layout that has room for all their fields."""
        if self.records.dtype == record_type(layout):
            return self.records
        records = np.empty(len(self), record_type(layout))
        for name, _ in layout:
            records[name] = FIELDS[name].absent
            if name in self.names:
                records[name][tuple(map(slice, self.records[name].shape))] = self.records[name]
        return records


def _any_known(values: Sequence[Any]) -> bool:
    return any(value is not None for value in values)
