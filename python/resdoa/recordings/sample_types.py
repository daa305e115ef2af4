# SPDX-License-Identifier: GPL-3.0-or-later
"""The ways in which files store complex samples."""

import re
from typing import NamedTuple

import numpy as np

from ..errors import FileFormatError

# What UHD, GNU Radio, SoapySDR, rtl_sdr and Universal Radio Hacker call each of SigMF's types.
OTHER_NAMES = {
    **dict.fromkeys(("fc32", "cfile", "complex"), "cf32"),
    **dict.fromkeys(("sc16", "cs16", "s16", "complex32s"), "ci16"),
    **dict.fromkeys(("sc8", "cs8", "s8", "complex16s"), "ci8"),
    **dict.fromkeys(("uc8", "u8", "complex16u"), "cu8"),
    "fc64": "cf64",
}
_DATATYPE = re.compile(r"c([iu](?:8|16|32)|f32|f64)(?:_([lb])e)?")
CLIPPING_LEVEL = 0.999  # of full scale: a 12-bit converter's highest code, shifted into 16 bits, is 0.9995


class SampleType(NamedTuple):
    """How I and Q are each stored, and the ``zero`` and ``full_scale`` that bring them to -1..1."""

    dtype: np.dtype
    zero: int = 0
    full_scale: float = 1.0

    @classmethod
    def named(cls, name: str) -> "SampleType | None":
        """From a name such as ``cf32_le``, ``cu8`` or ``sc16``. It is little-endian unless it says otherwise."""
        name = name.strip().lower()
        if not (match := _DATATYPE.fullmatch(OTHER_NAMES.get(name, name))):
            return None
        kind, bits = match[1][0], int(match[1][1:])
        dtype = np.dtype(f"{'>' if match[2] == 'b' else '<'}{kind}{bits // 8}")
        half_range = 2 ** (bits - 1)
        return cls(dtype) if kind == "f" else cls(dtype, half_range * (kind == "u"), half_range)

    @classmethod
    def parse(cls, name: str, where: object) -> "SampleType":
        """:meth:`named`, for a name that must be known."""
        if not (sample_type := cls.named(name)):
            raise FileFormatError(
                f"{where}: cannot use samples of type {name!r}; only complex ones serve, such as cf32, ci16, ci8 or cu8"
            )
        return sample_type

    @property
    def size(self) -> int:
        return 2 * self.dtype.itemsize

    @property
    def can_clip(self) -> bool:
        return self.dtype.kind != "f"

    def decode(self, content: bytes) -> np.ndarray:
        """The samples as complex64."""
        values = np.frombuffer(content, self.dtype)
        if self.can_clip:
            values = values.astype(np.float32 if self.dtype.itemsize < 4 else float)
            values -= self.zero
            values *= 1 / self.full_scale
        return values.astype(np.float32, copy=False).view(np.complex64)

    def clips(self, content: bytes) -> bool:
        """Whether any integer is at full scale."""
        if not self.can_clip:
            return False
        values, limit = np.frombuffer(content, self.dtype), int(CLIPPING_LEVEL * self.full_scale)
        return int(values.max()) >= self.zero + limit or int(values.min()) < self.zero - limit


COMPLEX64 = SampleType(np.dtype("<f4"))
