"""The trial behind tools/soak. Its arguments are the command's path and the minutes."""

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
from sites import Camera, process_figures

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
MOST_GROWTH_MB = 10
MOST_DELAY_S = 2


class Results(threading.Thread):
    """Reads the standard output, and notes how long after its timestamp each line came."""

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
        """Against each stream's least lag at its start, as its clock has no common zero with ours."""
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
        self.chance = random.Random(1)
        self.under_way = {}
        self.counts = collections.Counter()

    def step(self):
        self.mend(time.monotonic())
        name, victim, begin, end = self.chance.choice(self.kinds)
        if self.chance.random() < 0.1 and victim not in self.under_way:
            begin()
            self.counts[name] += 1
            self.under_way[victim] = (time.monotonic() + self.chance.uniform(2, 25), end)

    def mend(self, now=float("inf")):
        for victim, (until, end) in list(self.under_way.items()):
            if now >= until:
                end()
                del self.under_way[victim]


def disturb(process, results, faults, minutes):
    """Returns the megabytes of each minute."""
    print("minute  MB  threads  descriptors  frames  delay p99 and max (ms)  faults so far", flush=True)
    memory = []
    for minute in range(1, minutes + 1):
        start, samples = time.monotonic(), []
        while time.monotonic() < start + 60:
            assert process.poll() is None, "ocellus has ended"
            faults.step()
            samples.append(process_figures(process.pid))
            time.sleep(1)
        most = {name: max(sample[name] for sample in samples) for name in samples[0]}
        memory.append(most["megabytes"])
        delays = results.delays(start)
        p99, worst = 1000 * delays[len(delays) * 99 // 100], 1000 * delays[-1]
        figures = f"{most['megabytes']:6.1f} {most['threads']:6} {most['descriptors']:10} {len(delays):9}"
        print(f"{minute:4} {figures} {p99:10.0f} {worst:8.0f}      {dict(faults.counts)}", flush=True)
    return memory


def judge(memory, results, published, mended_at):
    # The first quarter is for warming up.
    quarter = max(1, len(memory) // 4)
    growth = statistics.median(memory[-quarter:]) - statistics.median(memory[quarter:][:quarter] or memory)
    delay = results.delays()[-1]
    written = {stream: [frame for frame, _, _ in frames] for stream, frames in results.seen.items()}
    # MQTT may deliver a message again after a loss of the connection.
    delivered = collections.defaultdict(dict)
    for _, line in published:
        delivered[line["stream"]][line["frame"]] = None
    back = sum(frames[-1][1] > mended_at for frames in results.seen.values())
    verdicts = {
        f"memory grew by {growth:.1f} MB from the second quarter to the last": growth < MOST_GROWTH_MB,
        f"the longest delay was {1000 * delay:.0f} ms": delay < MOST_DELAY_S,
        f"{back} of 8 streams ran at the end": back == 8,
        f"{sum(map(len, delivered.values()))} of {sum(map(len, written.values()))} results reached the broker"
        " in order": written == {stream: list(frames) for stream, frames in delivered.items()},
    }
    for text, passed in verdicts.items():
        print("ok    " if passed else "FAILED", text)
    return all(verdicts.values())


def soak(command, minutes, folder, cameras, broker):
    sources = {
        f"camera-{i}": {"uri": cameras[i // 2].uri(i), "timeout": 5, "max-backoff": 5} for i in range(8)
    }
    (folder / "site.yaml").write_text(SITE.format(sources=json.dumps(sources), port=broker.port))
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([command, "run", folder / "site.yaml"], stdout=subprocess.PIPE, stderr=log)
    results, faults = Results(process.stdout), Faults(cameras, broker)
    try:
        memory = disturb(process, results, faults, minutes)
        faults.mend()
        time.sleep(30)
        mended_at = time.monotonic()
        time.sleep(5)
        process.terminate()
        status = process.wait(timeout=120)
    finally:
        process.kill()
        results.join()
        print(*(folder / "log").read_text().splitlines()[-20:], sep="\n")
    print("exit status", status)
    return judge(memory, results, broker.received(), mended_at) and status == 0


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
