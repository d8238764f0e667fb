"""Runs every benchmark, or those named: `python -m benchmarks DATA [NAME ...]`. docs/speed.md says what DATA holds."""

import subprocess
import sys
from pathlib import Path

SLOW = {"paper_gru"}  # hours without a GPU, so only when named


def main(data, *names):
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    runnable = [path.stem for path in modules if '__name__ == "__main__"' in path.read_text()]
    failed = []
    for name in names or [name for name in runnable if name not in SLOW]:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", data]).returncode:
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if len(sys.argv) < 2 or not Path(sys.argv[1]).is_dir():
    sys.exit(__doc__)
main(*sys.argv[1:])
