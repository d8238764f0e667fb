"""A pad that sends points through the gateway as they come. It needs only the standard library.

    python pad.py 'http://127.0.0.1:8080/#token=wt_...' < points.csv

Each line of input is a pen-down point: x,y,t,stroke, with t in milliseconds.
"""

import json
import sys
import time
from itertools import count, islice
from urllib.error import HTTPError
from urllib.request import Request, urlopen

CHUNK_POINTS = 20
ATTEMPTS = 60

gateway, _, token = sys.argv[1].partition("/#token=")


def call(path: str, body: dict | None = None) -> dict:
    """Sending a chunk twice does no harm, so whatever may not have arrived is sent again."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = Request(gateway + path, None if body is None else json.dumps(body).encode(), headers)
    for _ in range(ATTEMPTS):
        try:
            with urlopen(request, timeout=60) as response:
                return json.load(response)
        except HTTPError as refusal:
            if refusal.code != 429 and refusal.code < 500:
                sys.exit(json.load(refusal)["detail"])
        except OSError:
            pass
        time.sleep(1)
    sys.exit("the gateway cannot be reached")


session = f"/v1/sessions/{call('/v1/access')['session']}"
renew_at = 0.0
for seq in count():
    points = [[float(value) for value in line.split(",")] for line in islice(sys.stdin, CHUNK_POINTS)]
    if time.monotonic() >= renew_at:
        renewal = call(f"{session}/token", {})
        token, renew_at = renewal["token"], time.monotonic() + renewal["expires_in"] / 2
    x, y, t, stroke = ([point[column] for point in points] for column in range(4))
    end = len(points) < CHUNK_POINTS
    call(f"{session}/chunks", {"seq": seq, "x": x, "y": y, "t": t, "stroke": stroke, "end": end})
    if end:
        break

print(call(f"{session}?wait=30")["status"])  # the status, and no name: the application revealed none
