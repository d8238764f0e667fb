"""A throw-away certificate authority, and a certificate from it for loopback."""

import subprocess
from pathlib import Path

from deploy.local.server import HOST, program


class Certificates:
    """PEM files in `folder`: `ca`, and the server's `certificate` and `key`. Made once per folder."""

    def __init__(self, folder: Path) -> None:
        self.ca, self.certificate, self.key = folder / "ca.pem", folder / "server.pem", folder / "server.key"
        if self.certificate.exists():
            return
        folder.mkdir(parents=True, exist_ok=True)
        ca_key = folder / "ca.key"
        _issue("writerid test CA", self.ca, ca_key, "-addext", "keyUsage=critical,keyCertSign")
        _issue(
            "localhost",
            self.certificate,
            self.key,
            *("-CA", self.ca, "-CAkey", ca_key),
            *("-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName=DNS:localhost,IP:{HOST}"),
        )
        ca_key.unlink()


def _issue(name: str, certificate: Path, key: Path, *options: str | Path) -> None:
    request = ["req", "-x509", "-nodes", "-days", "30", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    subprocess.run(
        [
            program("openssl", "openssl"),
            *request,
            "-subj",
            f"/CN={name}",
            "-out",
            certificate,
            "-keyout",
            key,
            *options,
        ],
        check=True,
        capture_output=True,
    )
