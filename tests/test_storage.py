# SPDX-License-Identifier: GPL-3.0-or-later
import datetime
import os
import resource
import stat

import msgspec
import pytest
from gnuradio.resdoa.storage import append_whole, read_yaml, write_atomically


def test_saving_through_a_link_keeps_the_link_and_the_permissions(tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "link.yaml"
    real.write_bytes(b"old")
    real.chmod(0o600)
    link.symlink_to(real.name)
    write_atomically(link, b"new")
    assert link.is_symlink() and real.read_bytes() == b"new" and stat.S_IMODE(real.stat().st_mode) == 0o600
    assert sorted(tmp_path.iterdir()) == [link, real]


def test_saving_to_a_pipe_does_not_replace_it(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(pipe, b"new")
    assert os.read(reader, 10) == b"new" and pipe.is_fifo()
    os.close(reader)


def test_a_full_disk_tears_no_row(tmp_path):
    path, limits = tmp_path / "log.csv", resource.getrlimit(resource.RLIMIT_FSIZE)
    with path.open("ab", buffering=0) as file:
        append_whole(file, b"first row\n")
        resource.setrlimit(resource.RLIMIT_FSIZE, (15, limits[1]))
        try:
            with pytest.raises(OSError, match=r"log\.csv"):
                append_whole(file, b"second row\n")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        append_whole(file, b"third row\n")
    assert path.read_bytes() == b"first row\nthird row\n"


def test_the_schema_says_whether_a_date_is_text(tmp_path):
    class Note(msgspec.Struct):
        measured: str
        checked: datetime.date

    (path := tmp_path / "note.yaml").write_text("measured: 2027-01-02\nchecked: 2027-01-03\n")
    assert read_yaml(path, Note, 1) == Note("2027-01-02", datetime.date(2027, 1, 3))
