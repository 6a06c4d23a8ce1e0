#!/usr/bin/env python3
"""Answers as `eyewitness ask --batch` does, but through the daemon, with each video playing as a live camera.

Each question is put over HTTP when its camera reaches `at`. The first argument is how many cameras play together.
"""

import json
import pathlib
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from typing import Any

EYEWITNESS = pathlib.Path(__file__).parents[2] / "target/release/eyewitness"
Json = dict[str, Any]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def fetch(url: str, body: bytes | None = None) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, body) as response:
        return str(response.read().decode())


def wait_for_first_frame(url: str, camera: str) -> float:
    while True:
        try:
            if f'eyewitness_camera_up{{camera="{camera}"}} 1' in fetch(f"{url}/metrics"):
                return time.monotonic()
        except OSError:
            pass
        time.sleep(0.05)


def follow(url: str, camera: str, requests: list[Json]) -> None:
    began = wait_for_first_frame(url, camera)
    for request in sorted(requests, key=lambda request: request["at"]):
        time.sleep(max(0.0, began + request["at"] - time.monotonic()))
        body = json.dumps({"question": request["question"], "camera": camera})
        request["reply"] = json.loads(fetch(f"{url}/api/ask", body.encode()))


def play(videos: list[str], requests: list[Json]) -> None:
    cameras, port = {f"camera-{index}": video for index, video in enumerate(videos)}, free_port()
    with tempfile.TemporaryDirectory() as state:
        lines = [f"state_dir = {json.dumps(state)}", f"http.listen = '127.0.0.1:{port}'"]
        lines.append(f"mqtt.url = 'mqtt://127.0.0.1:{free_port()}'")
        lines += [f"[[camera]]\nname = '{name}'\nsource = {json.dumps(video)}" for name, video in cameras.items()]
        config = pathlib.Path(state, "eyewitness.toml")
        config.write_text("\n".join(lines))
        daemon = subprocess.Popen([EYEWITNESS, "run", "--config", config], stderr=subprocess.DEVNULL)
        try:
            with ThreadPoolExecutor(len(cameras)) as pool:
                own = {name: [it for it in requests if it["video"] == video] for name, video in cameras.items()}
                for follower in [pool.submit(follow, f"http://127.0.0.1:{port}", *it) for it in own.items()]:
                    follower.result()
        finally:
            daemon.terminate()
            daemon.wait()


def main() -> None:
    together, requests = int(sys.argv[1]), [json.loads(line) for line in sys.stdin]
    videos = list(dict.fromkeys(request["video"] for request in requests))
    for first in range(0, len(videos), together):
        play(videos[first : first + together], requests)
    for request in requests:
        print(json.dumps(request["reply"]))


if __name__ == "__main__":
    main()
