"""The server against the command: python -m benchmarks.server MODEL CAPTIONS [REQUESTS]

Sixteen clients send one caption in each request, and then 16 in each. The command translates the
same captions from a pipe. Neither side's start-up is counted.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import psutil

from pipeline.support.errors import InputError, reporting_errors
from pipeline.support.files import read_lines, write_json

CLIENTS, REQUESTS, WARM_UP = 16, 10_000, 32
PARTS = 10  # of a run, after each of which the server's memory is read
RESULTS = Path(__file__).with_suffix(".json")


@contextmanager
def vmmt(*arguments: str, **options: Any) -> Iterator[Any]:
    command = sys.executable, "-m", "pipeline", *arguments
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def command_rate(model: str, captions: list[str]) -> float:
    def translate(lines: list[str]) -> None:
        writer.submit(print, "\n".join(lines), file=process.stdin, flush=True)
        if len(list(islice(process.stdout, len(lines)))) < len(lines):
            sys.exit("vmmt translate failed")

    with (
        vmmt("translate", model, stderr=subprocess.DEVNULL) as process,
        ThreadPoolExecutor(1) as writer,
    ):
        translate(captions[:WARM_UP])
        start = time.perf_counter()
        translate(captions)
        return len(captions) / (time.perf_counter() - start)


def failures(address: str, bodies: list[str]) -> int:
    """Each client has one connection, and sends the next request when its last is answered."""
    unsent = iter(bodies)

    def client(_: int) -> int:
        with closing(HTTPConnection(address)) as connection:
            return sum(not _is_answered(connection, body) for body in unsent)

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(client, range(CLIENTS)))


def _is_answered(connection: HTTPConnection, body: str) -> bool:
    try:
        connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
        return all(json.load(connection.getresponse())["translatedText"])
    except (OSError, HTTPException, KeyError, ValueError):
        connection.close()
        return False


def server_run(server: Any, address: str, captions: list[str], size: int) -> dict[str, Any]:
    """With `size` captions in each request."""
    with closing(HTTPConnection(address)) as connection:
        connection.request("GET", "/languages")
        source, *_, target = (each["code"] for each in json.load(connection.getresponse()))
    bodies = [
        json.dumps({"q": captions[i : i + size], "source": source, "target": target})
        for i in range(0, len(captions), size)
    ]
    failures(address, bodies[: WARM_UP // size])
    step = CLIENTS * -(-len(bodies) // (PARTS * CLIENTS))  # so that no client stands idle
    failed, megabytes, start = 0, [], time.perf_counter()
    for first in range(0, len(bodies), step):
        failed += failures(address, bodies[first : first + step])
        megabytes.append(psutil.Process(server.pid).memory_info().rss // 2**20)
    rate = round(len(captions) / (time.perf_counter() - start), 1)
    return {"requests": len(bodies), "failures": failed, "rate": rate, "megabytes": megabytes}


def main(model: str, file: str, requests: str = str(REQUESTS)) -> None:
    """Only a run of the full length is recorded. A rate is in captions a second."""
    captions = list(islice(cycle(filter(str.strip, read_lines(Path(file)))), int(requests)))
    if not captions:
        raise InputError(f"{file} has no captions")
    with vmmt("serve", model, "--port=0") as server:  # first: it compiles the kernels for both
        address = server.stdout.readline().strip().rpartition("/")[2] or sys.exit("no server")
        runs = {size: server_run(server, address, captions, size) for size in (1, 16)}
    rate = command_rate(model, captions)
    result = {"model": model, "captions": Path(file).name, "command": round(rate, 1)} | {
        f"server_{size}": run | {"ratio": round(run["rate"] / rate, 2)}
        for size, run in runs.items()
    }
    print(json.dumps(result))
    if len(captions) >= REQUESTS:
        write_json(RESULTS, result)


if __name__ == "__main__":
    with reporting_errors():
        main(*sys.argv[1:]) if 3 <= len(sys.argv) <= 4 else sys.exit(__doc__)
