"""Lays panels out as a Grafana dashboard."""

import re
from dataclasses import dataclass
from typing import Any

GRID_WIDTH = 24
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}

SELECTOR = re.compile(r"\b((?:\w+:)?writerid_[\w:]+|process_\w+|up|ALERTS)(?:\{([^}]*)\})?")


@dataclass(frozen=True)
class Panel:
    """`queries` maps a legend to its PromQL. A stat turns red at `alarm`."""

    title: str
    description: str
    queries: dict[str, str]
    unit: str = "short"
    type: str = "timeseries"
    stacked: bool = False
    alarm: float | None = None


def in_namespace(query: str) -> str:
    """Restrict every selector in `query` to the namespace chosen on the dashboard."""
    return SELECTOR.sub(lambda m: f'{m[1]}{{namespace=~"$namespace"{", " + m[2] if m[2] else ""}}}', query)


def dashboard(title: str, sections: dict[str, list[list[Panel]]]) -> dict[str, Any]:
    """Each section is a titled row, and holds lines of equally wide panels."""
    panels: list[dict[str, Any]] = []
    y = 0
    for heading, lines in sections.items():
        panels.append({"type": "row", "title": heading, "gridPos": {"x": 0, "y": y, "w": GRID_WIDTH, "h": 1}})
        y += 1
        for line in lines:
            width, height = GRID_WIDTH // len(line), 4 if line[0].type == "stat" else 8
            for column, panel in enumerate(line):
                panels.append({**_panel(panel), "gridPos": {"x": column * width, "y": y, "w": width, "h": height}})
            y += height
    namespace = {
        "name": "namespace",
        "type": "query",
        "datasource": DATASOURCE,
        "query": "label_values(writerid_ready, namespace)",
        "refresh": 2,
        "includeAll": True,
        "allValue": ".*",
        "current": {"text": "All", "value": "$__all"},
    }
    return {
        "uid": title,
        "title": title,
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "10s",
        "time": {"from": "now-1h", "to": "now"},
        "templating": {"list": [{"name": "datasource", "type": "datasource", "query": "prometheus"}, namespace]},
        "panels": [{"id": number, **panel} for number, panel in enumerate(panels, 1)],
    }


def _panel(panel: Panel) -> dict[str, Any]:
    defaults: dict[str, Any] = {"unit": panel.unit}
    target: dict[str, Any] = {}
    options: dict[str, Any] = {}
    if panel.type == "stat":
        alarm = [] if panel.alarm is None else [{"color": "red", "value": panel.alarm}]
        defaults["thresholds"] = {"mode": "absolute", "steps": [{"color": "green", "value": None}, *alarm]}
        options = {"reduceOptions": {"calcs": ["last"]}}
    elif panel.type == "heatmap":
        target = {"format": "heatmap"}
        options = {"calculate": False, "yAxis": {"unit": panel.unit}}
    else:
        stacking = {"mode": "normal" if panel.stacked else "none"}
        defaults |= {"min": 0, "custom": {"fillOpacity": 40 if panel.stacked else 0, "stacking": stacking}}
        options = {"tooltip": {"mode": "multi", "sort": "desc"}}
    return {
        "type": panel.type,
        "title": panel.title,
        "description": panel.description,
        "datasource": DATASOURCE,
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "options": options,
        "targets": [
            {"refId": chr(ord("A") + number), "legendFormat": legend, "expr": in_namespace(query), **target}
            for number, (legend, query) in enumerate(panel.queries.items())
        ],
    }
