"""InkML."""

import numpy as np

from writerid.errors import BadInput
from writerid.ink.files.checks import empty_ink
from writerid.ink.files.markup import Element
from writerid.ink.sample import Ink


def read_inkml(root: Element) -> Ink:
    elements = list(root.walk())
    names = [e.attributes["name"] for e in elements if e.tag == "channel"] or ["X", "Y"]
    traces = [e.text for e in elements if e.tag == "trace" and e.text.strip()]
    if not traces:
        return empty_ink()
    try:
        values = np.loadtxt(",".join(traces).replace("\n", " ").split(","), ndmin=2)
    except ValueError:
        raise BadInput("a trace cannot be read") from None
    columns = dict(zip(names, values.T, strict=False))
    stroke = np.repeat(np.arange(len(traces)), [trace.count(",") + 1 for trace in traces])
    return Ink(columns["X"], columns["Y"], stroke, columns.get("T"), columns.get("F"))
