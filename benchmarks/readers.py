"""How fast each ink format and a manifest are read, at two sizes: the figures of docs/files.md.

python -m benchmarks.readers DATA_DIR
"""

import json
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

from writerid.ink.files import read_ink, write_inkml
from writerid.ink.sample import Ink
from writerid.manifest import read_manifest

SIZES = 10_000, 100_000
STROKE_POINTS = 50


def strokes_of(size):
    """Rows of whole numbers: x, y, t, pressure."""
    rng = np.random.default_rng(0)
    place = 5000 + rng.integers(-9, 10, (size, 2)).cumsum(0)
    return np.column_stack([place, 10 * np.arange(size), rng.integers(1, 1024, size)]).reshape(-1, STROKE_POINTS, 4)


def inkml(strokes):
    x, y, t, pressure = strokes.reshape(-1, 4).T.astype(float)
    return write_inkml(Ink(x, y, np.arange(len(x)) // STROKE_POINTS, t, pressure)).decode()


def inkml_differences(strokes):
    def trace(points):
        coded = [points[0], points[1] - points[0], *np.diff(points, 2, axis=0)]
        marks = ["", "'", '"'] + [""] * len(points)
        return ",".join(" ".join(f"{mark}{value}" for value in row) for mark, row in zip(marks, coded, strict=False))

    channels = "".join(f'<channel name="{name}"/>' for name in "XYTF")
    return f"<ink><traceFormat>{channels}</traceFormat>{''.join(f'<trace>{trace(s)}</trace>' for s in strokes)}</ink>"


def iam(strokes):
    points = ("".join(f'<Point x="{x}" y="{y}" time="{t / 1000}"/>\n' for x, y, t, _ in s) for s in strokes.tolist())
    body = "".join(f"<Stroke>{each}</Stroke>" for each in points)
    return f"<WhiteboardCaptureSession><StrokeSet>{body}</StrokeSet></WhiteboardCaptureSession>"


def svc(strokes):
    rows = [f"{x} {y} {t} {min(i, 1)} 90 45 {p}\n" for s in strokes.tolist() for i, (x, y, t, p) in enumerate(s)]
    return f"{len(rows)}\n{''.join(rows)}"


def signature_pad(strokes):
    names = "x", "y", "time", "pressure"
    return json.dumps([{"points": [dict(zip(names, row, strict=True)) for row in s]} for s in strokes.tolist()])


def csv(strokes):
    rows = (f"{i},{x}.5,{y}.5,{t},{p}\n" for i, s in enumerate(strokes.tolist()) for x, y, t, p in s)
    return "stroke,x,y,t,pressure\n" + "".join(rows)


def csv_decimal_commas(strokes):
    return csv(strokes).replace(",", ";").replace(".", ",")


def measure(read, size):
    """Rows or points a CPU-second, and the peak of bytes for each."""
    seconds = []
    for _ in range(3):
        began = time.process_time()
        assert len(read()) == size
        seconds.append(time.process_time() - began)
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{size:7,}: {size / min(seconds):10,.0f} a second, {peak / size:4.0f} bytes each"


def manifest(folder, size):
    path = folder / f"{size}.csv"
    path.write_text("path,writer,role\n" + "".join(f"w{i // 9}/{i}.inkml,w{i // 9},enrol\n" for i in range(size)))
    return path


def main(data):
    for write in (inkml, inkml_differences, iam, svc, signature_pad, csv, csv_decimal_commas):
        figures = (measure(partial(read_ink, write(strokes_of(size)).encode()), size) for size in SIZES)
        print(f"{write.__name__:20}", " | ".join(figures), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        figures = (measure(partial(read_manifest, manifest(Path(folder), size)), size) for size in SIZES)
        print(f"{'manifest':20}", " | ".join(figures))
    for corpus in ("poh-dev", "iam-dev", "svc2004"):
        files = [entry.path.read_bytes() for entry in read_manifest(data / corpus / "manifest.csv")]
        began = time.process_time()
        points = sum(len(read_ink(file)) for file in files)
        seconds = time.process_time() - began
        print(f"{corpus:20} {points / seconds:,.0f} points a second, {1000 * seconds / len(files):.2f} ms a file")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
