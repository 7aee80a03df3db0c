"""Times `GET URL` five times a second, and prints the milliseconds and any error as JSON lines.

It is a process of its own, as an orchestrator's probe is. Inside locust, it would time the wait
for locust's own event loop as well.
"""

import json
import sys
import time
from http.client import HTTPException
from urllib.request import ProxyHandler, build_opener

PAUSE_SECONDS = 0.2
PATIENCE_SECONDS = 10


def main(url: str) -> None:
    opener = build_opener(ProxyHandler({}))
    while True:
        started_at, error = time.perf_counter(), None
        try:
            with opener.open(url, timeout=PATIENCE_SECONDS) as response:
                response.read()
        except (OSError, HTTPException) as failure:
            error = str(failure)
        print(json.dumps([1000 * (time.perf_counter() - started_at), error]), flush=True)
        time.sleep(PAUSE_SECONDS)


if __name__ == "__main__":
    main(sys.argv[1])
