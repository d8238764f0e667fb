"""The report's plots, as SVG."""

import io
from collections.abc import Callable

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import FuncFormatter, NullLocator
from scipy.special import expit, logit, ndtr, ndtri

from writerid.evaluation.report import Section
from writerid.evaluation.wording import CURVES

COLOURS = {"identification": "#0072b2", "claims": "#009e73", "forgeries": "#d55e00"}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "writerid",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
}
DET_TICKS = np.array([0.001, 0.005, 0.02, 0.05, 0.2, 0.5, 0.8])
DET_RANGE = (0.0005, 0.9)
RELIABILITY_TICKS = np.array([0.1, 0.5, 0.9, 0.99, 0.999])
RELIABILITY_RANGE = (0.05, 0.9995)
PERCENT = FuncFormatter(lambda value, _: f"{100 * value:g}%")

# The shares that each curve's threshold gives as set: false accepts, and genuine trials accepted.
OPERATING_POINTS = {
    "identification": ("strangers_named", "rightly_identified"),
    "claims": ("false_claims_verified", "true_claims_verified"),
    "forgeries": ("forgeries_verified", "true_claims_verified"),
}


def plots(section: Section) -> dict[str, bytes]:
    """Those that the section has data for, by name."""
    painters = {
        "accuracy": (_accuracy, section.accuracy_by_ink),
        "det": (_det, section.det),
        "reliability": (_reliability, section.reliability),
    }
    return {name: _svg(paint, section) for name, (paint, data) in painters.items() if data}


def _svg(paint: Callable[[Axes, Section], None], section: Section) -> bytes:
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        canvas, out = Canvas((4.4, 4.1), layout="constrained"), io.BytesIO()
        paint(canvas.subplots(), section)
        canvas.legend(loc="outside upper center", ncols=3, columnspacing=1.2, handlelength=1.4)
        canvas.savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()


def _accuracy(axes: Axes, section: Section) -> None:
    seconds = [point.ink_seconds for point in section.accuracy_by_ink]
    for name, label, colour in (("top_1", "Top-1", "#0072b2"), ("top_5", "Top-5", "#cc79a7")):
        figures = [getattr(point, name) for point in section.accuracy_by_ink]
        axes.plot(
            seconds, [figure.value for figure in figures], "o-", color=colour, label=label, markersize=4, clip_on=False
        )
        axes.fill_between(
            seconds, [f.low for f in figures], [f.high for f in figures], color=colour, alpha=0.15, linewidth=0
        )
    axes.set(xscale="log", xlabel="Seconds of ink", ylabel="Probes with the writer so ranked")
    axes.set_ylim(max(axes.get_ylim()[0], 0), 1)
    axes.set_xticks(seconds, [f"{mark:g}" for mark in seconds])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PERCENT)


def _det(axes: Axes, section: Section) -> None:
    _square(axes, (ndtri, ndtr), DET_RANGE, DET_TICKS)
    for name, curve in section.det.items():
        rates = np.clip([curve.false_accepts, curve.false_rejects], *DET_RANGE)
        axes.plot(*rates, color=COLOURS[name], label=CURVES[name], clip_on=False)
        accepted, passed = (section.figures[figure].value for figure in OPERATING_POINTS[name])
        axes.plot(
            *np.clip([accepted, 1 - passed], *DET_RANGE), "o", color=COLOURS[name], mec="white", ms=8, clip_on=False
        )
    axes.set(xlabel="False accepts", ylabel="False rejects")


def _reliability(axes: Axes, section: Section) -> None:
    _square(axes, (logit, expit), RELIABILITY_RANGE, RELIABILITY_TICKS)
    for name, bins in section.reliability.items():
        columns = [(one.confidence, one.right.value, one.right.low, one.right.high) for one in bins]
        confidence, right, low, high = np.clip(columns, *RELIABILITY_RANGE).T
        axes.vlines(confidence, low, high, color=COLOURS[name], alpha=0.5, clip_on=False)
        axes.plot(confidence, right, "o", color=COLOURS[name], label=CURVES[name], markersize=5, clip_on=False)
    axes.set(xlabel="Stated confidence", ylabel="Decisions that were right")


def _square(axes: Axes, scale: tuple[np.ufunc, np.ufunc], limits: tuple[float, float], ticks: np.ndarray) -> None:
    """The same stretched scale of shares on both axes, with the diagonal."""
    axes.set(xlim=limits, ylim=limits)
    axes.set_xscale("function", functions=scale)
    axes.set_yscale("function", functions=scale)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks)
        axis.set_major_formatter(PERCENT)
    axes.plot(limits, limits, color="#8c939d", linewidth=0.8, linestyle="--")
