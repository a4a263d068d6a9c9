"""The soak test that tools/soak runs. Its arguments are the command's path and the duration in minutes."""

import collections
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from brokers import Mosquitto
from sites import Camera, resource_usage

SITE = """
sources: {sources}
pipeline:
  - detect: {{model: motion, inference-interval: 3}}
  - track
  - zones: {{lines: {{middle: [[0.5, 0], [0.5, 1]]}}}}
outputs:
  - json: {{path: "-", add-empty-results: true}}
  - mqtt: {{address: "127.0.0.1:{port}", add-empty-results: true}}
  - video: {{path: "{{stream}}.mp4", segment: 20, keep: 2}}
"""
MAX_GROWTH_MB = 10
MAX_DELAY_S = 2


class Results(threading.Thread):
    """Reads stdout, and records how long after its timestamp each line arrived."""

    def __init__(self, lines):
        super().__init__()
        self.lines = lines
        self.seen = collections.defaultdict(list)
        self.start()

    def run(self):
        for line in map(json.loads, self.lines):
            now = time.monotonic()
            self.seen[line["stream"]].append((line["frame"], now, now - line["timestamp"] / 1e9))

    def delays(self, since=0):
        """Returns sorted delays relative to each stream's lowest initial lag, as their clocks differ."""
        delays = []
        for frames in list(self.seen.values()):
            least = min(lag for _, _, lag in frames[:100])
            delays += [lag - least for _, when, lag in frames if when >= since]
        return sorted(delays) or [0]


class Faults:
    """Starts a fault every few seconds, and ends each after a while."""

    def __init__(self, cameras, broker):
        self.kinds = [("killed", camera, camera.kill, camera.start) for camera in cameras]
        self.kinds += [("frozen", camera, camera.freeze, camera.thaw) for camera in cameras]
        self.kinds += [("broker", broker, broker.stop, broker.start)] * 2
        self.rng = random.Random(1)
        self.active = {}
        self.counts = collections.Counter()

    def step(self):
        self.recover(time.monotonic())
        name, target, begin, end = self.rng.choice(self.kinds)
        if self.rng.random() < 0.1 and target not in self.active:
            begin()
            self.counts[name] += 1
            self.active[target] = (time.monotonic() + self.rng.uniform(2, 25), end)

    def recover(self, now=float("inf")):
        for target, (until, end) in list(self.active.items()):
            if now >= until:
                end()
                del self.active[target]


def run_with_faults(process, results, faults, minutes):
    """Injects faults, prints a line per minute, and returns each minute's peak memory in megabytes."""
    print("minute  MB  threads  descriptors  frames  delay p99 and max (ms)  faults so far", flush=True)
    memory = []
    for minute in range(1, minutes + 1):
        start, samples = time.monotonic(), []
        while time.monotonic() < start + 60:
            assert process.poll() is None, "ocellus has ended"
            faults.step()
            samples.append(resource_usage(process.pid))
            time.sleep(1)
        peak = {name: max(sample[name] for sample in samples) for name in samples[0]}
        memory.append(peak["megabytes"])
        delays = results.delays(start)
        p99, worst = 1000 * delays[len(delays) * 99 // 100], 1000 * delays[-1]
        figures = f"{peak['megabytes']:6.1f} {peak['threads']:6} {peak['descriptors']:10} {len(delays):9}"
        print(f"{minute:4} {figures} {p99:10.0f} {worst:8.0f}      {dict(faults.counts)}", flush=True)
    return memory


def check_results(memory, results, published, recovered_at):
    # The first quarter is for warming up.
    quarter = max(1, len(memory) // 4)
    growth = statistics.median(memory[-quarter:]) - statistics.median(memory[quarter:][:quarter] or memory)
    delay = results.delays()[-1]
    written = {stream: [frame for frame, _, _ in frames] for stream, frames in results.seen.items()}
    # MQTT may deliver a message again after a loss of the connection.
    delivered = collections.defaultdict(dict)
    for _, line in published:
        delivered[line["stream"]][line["frame"]] = None
    back = sum(frames[-1][1] > recovered_at for frames in results.seen.values())
    checks = {
        f"memory grew by {growth:.1f} MB from the second quarter to the last": growth < MAX_GROWTH_MB,
        f"the longest delay was {1000 * delay:.0f} ms": delay < MAX_DELAY_S,
        f"{back} of 8 streams ran at the end": back == 8,
        f"{sum(map(len, delivered.values()))} of {sum(map(len, written.values()))} results reached the broker"
        " in order": written == {stream: list(frames) for stream, frames in delivered.items()},
    }
    for text, passed in checks.items():
        print("ok    " if passed else "FAILED", text)
    return all(checks.values())


def soak(command, minutes, folder, cameras, broker):
    sources = {
        f"camera-{i}": {"uri": cameras[i // 2].uri(i), "timeout": 5, "max-backoff": 5} for i in range(8)
    }
    (folder / "site.yaml").write_text(SITE.format(sources=json.dumps(sources), port=broker.port))
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([command, "run", folder / "site.yaml"], stdout=subprocess.PIPE, stderr=log)
    results, faults = Results(process.stdout), Faults(cameras, broker)
    try:
        memory = run_with_faults(process, results, faults, minutes)
        faults.recover()
        time.sleep(30)
        recovered_at = time.monotonic()
        time.sleep(5)
        process.terminate()
        status = process.wait(timeout=120)
    finally:
        process.kill()
        results.join()
        print(*(folder / "log").read_text().splitlines()[-20:], sep="\n")
    print("exit status", status)
    return check_results(memory, results, broker.received(), recovered_at) and status == 0


def main():
    cameras = [Camera() for _ in range(4)]
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        try:
            for camera in cameras:
                camera.start()
            return soak(Path(sys.argv[1]).resolve(), int(sys.argv[2]), Path(folder), cameras, broker)
        finally:
            for camera in cameras:
                camera.kill()


sys.exit(0 if main() else 1)
