"""Finds the programs that check deployment files."""

import shutil
import subprocess

from deploy.local import ServerMissing
from deploy.local.server import ROOT

TOOLS = ROOT / ".stack/tools/bin"  # where `make tools` puts them


def output(*command, input=None):
    done = subprocess.run(command, input=input, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def kubectl():
    if path := shutil.which("kubectl", path=TOOLS) or shutil.which("kubectl"):
        return path
    raise ServerMissing("kubectl is not installed")


def compose():
    if path := shutil.which("docker-compose", path=TOOLS):
        return [path]
    if shutil.which("docker") and subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0:
        return ["docker", "compose"]
    raise ServerMissing("Docker Compose is not installed")
