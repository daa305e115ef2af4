# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings with known answers, made without the estimator or the product's geodesy, and a client for the map."""

from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
from gnuradio import resdoa
from gnuradio.resdoa.streams.reports import Reports

CIRCLE, LINE = "uca:5:0.3wl", "ula:4:0.45wl"
HOME, METRES_PER_DEGREE = (45.0, 10.0), (111_132.0, 78_847.0)  # WGS 84, northward and eastward
NAME = '=A1, <b>"café"\u00a0& co\u200d</script>'


def degrees(points):
    """Of points in metres north + 1j * metres east."""
    return HOME[0] + np.real(points) / METRES_PER_DEGREE[0], HOME[1] + np.imag(points) / METRES_PER_DEGREE[1]


def miss(fix, point):
    fix = fix if isinstance(fix, dict) else vars(fix)
    north, east = (np.array([fix["latitude"], fix["longitude"]], float) - HOME) * METRES_PER_DEGREE
    return abs(north + 1j * east - point)


def route(legs=(0, 90, 0, 270, 180, 270), seconds=40):
    """Points and headings of a drive at 12 m/s, one a second."""
    headings = np.repeat(np.array(legs, float), seconds)
    return np.cumsum(12 * np.exp(1j * np.radians(headings))), headings


def heard(points, headings, transmitters, sigma=2.0, strays=0.0, mounting=0.0, seed=0):
    """Angles [N, K] of ``transmitters`` [K], of which a share are reflections from anywhere."""
    rng = np.random.default_rng(seed)
    angles = np.angle(np.atleast_1d(transmitters) - points[:, None], deg=True) - np.reshape(
        headings + mounting, (-1, 1)
    )
    angles += rng.normal(0, sigma, angles.shape) + (rng.random(angles.shape) < strays) * rng.uniform(
        0, 360, angles.shape
    )
    return (angles + 180) % 360 - 180


def estimates(angles, sigma=1.0):
    return resdoa.Estimates(angles, 0 * angles + sigma, 0 * angles + 15, *np.ones((2, len(angles))), None)


def locate(points, headings, angles, array=CIRCLE, times=None, **more):
    latitudes, longitudes = degrees(points)
    times = np.arange(len(points)) if times is None else times
    place = {"latitudes": latitudes, "longitudes": longitudes, "headings": headings}
    return resdoa.locate(array, estimates(angles), times=times, **place, **more)


def dwells(points, headings, angles, frequency=433.92e6, start=1.8e9, **fields):
    latitudes, longitudes = degrees(points)
    times = np.c_[divmod(start + np.arange(len(points)), 1)]
    place = {"latitude": latitudes, "longitude": longitudes, "heading": headings}
    given = {"sigmas": 1, "snr_db": 15, "rx_time": times, "rx_freq": frequency, "dwell": True, **place, **fields}
    return Reports.from_fields(angles=angles, offset=np.arange(len(points)), **given)


def drive(transmitter, **fields):
    points, headings = route()
    return dwells(points, headings, heard(points, headings, transmitter, strays=0.1), **fields)


def get(server, path, **headers):
    request = Request(f"http://127.0.0.1:{server.port}{path}", headers=headers)
    with build_opener(ProxyHandler({})).open(request, timeout=30) as reply:
        return reply.read().decode()
