"""Prometheus, with the project's rules."""

import json
import math
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from deploy.local.server import HOST, ROOT, Server, free_port, http_get, program

RULES = ROOT / "deploy/prometheus/rules.yml"
SCRAPE_SECONDS = 10

_DURATION = re.compile(r"(?:(?<=\[)|(?<=for: ))(\d+)([smhd])\b")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def hurried(rules: str, speed: float) -> str:
    """The same rules, with every range and every `for` that many times shorter."""
    return _DURATION.sub(lambda m: f"{math.ceil(int(m[1]) * _UNIT_SECONDS[m[2]] * 1000 / speed)}ms", rules)


class Prometheus(Server):
    """Scrapes `jobs`, each a list of ports. `speed` shortens every interval, for tests that wait for an alert."""

    def __init__(self, folder: Path | str, jobs: dict[str, list[int]], port: int = 0, speed: float = 1) -> None:
        super().__init__(folder)
        self.port = port or free_port()
        self.url = f"http://{HOST}:{self.port}"
        self._jobs, self._speed = jobs, speed

    def api(self, path: str, **parameters: str) -> Any:
        body = http_get(f"{self.url}/api/v1/{path}?{urlencode(parameters)}")
        if body is None:
            raise RuntimeError(f"Prometheus refused {path} {parameters}")
        return json.loads(body)["data"]

    def query(self, expression: str) -> list[float]:
        """The present value of each series."""
        return [float(series["value"][1]) for series in self.api("query", query=expression)["result"]]

    def firing(self) -> set[str]:
        return {alert["labels"]["alertname"] for alert in self.api("alerts")["alerts"] if alert["state"] == "firing"}

    def command(self) -> list[str]:
        (self.folder / "rules.yml").write_text(hurried(RULES.read_text(), self._speed))
        interval = f"{max(round(SCRAPE_SECONDS * 1000 / self._speed), 1000)}ms"
        configuration = {
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "rule_files": ["rules.yml"],
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": [f"{HOST}:{port}" for port in ports]}]}
                for job, ports in self._jobs.items()
            ],
        }
        (self.folder / "prometheus.yml").write_text(json.dumps(configuration, indent=2))  # JSON is YAML
        return [
            program("prometheus", "prometheus"),
            f"--config.file={self.folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={self.folder / 'data'}",
            f"--web.listen-address={HOST}:{self.port}",
        ]

    def serving(self) -> bool:
        return http_get(f"{self.url}/-/ready") is not None
