"""The soak test that tools/soak runs. Its arguments are the command's path, the minutes and the cores."""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from brokers import Mosquitto
from disks import SmallDisk
from sites import Camera, resource_usage
from soak import checks
from soak.faults import Faults

STREAMS = 8
SITE = """
state: state
sources: {sources}
pipeline:
  - detect: {{model: motion, inference-interval: 3}}
  - track
  - zones: {{lines: {{middle: [[0.5, 0], [0.5, 1]]}}}}
outputs:
  - json: {{path: "-", add-empty-results: true}}
  - json: {{path: pipe, add-empty-results: true}}
  - json: {{path: "{disk}/all.jsonl", add-empty-results: true}}
  - mqtt: {{address: "127.0.0.1:{port}", add-empty-results: true}}
  - video: {{path: "{disk}/{{stream}}.mp4", segment: 20}}
  - video: {{path: "{{stream}}.mkv", segment: 20, keep: 2}}
"""


class Reader(threading.Thread):
    """Reads JSON lines from a pipe, and notes when each arrived."""

    def __init__(self, descriptor):
        super().__init__(daemon=True)
        self.descriptor, self.texts, self.reading = descriptor, [], threading.Event()
        self.stall, self.resume = self.reading.clear, self.reading.set
        self.resume()
        self.start()

    def run(self):
        with os.fdopen(self.descriptor, "rb") as pipe:
            for text in pipe:
                self.texts.append((time.time(), text))
                self.reading.wait()

    def lines(self, since=0):
        return [json.loads(text) for arrival, text in list(self.texts) if arrival >= since]

    def delays(self, since=0):
        arrivals = [(arrival, text) for arrival, text in list(self.texts) if arrival >= since]
        return sorted(arrival - checks.capture_time(json.loads(text)) for arrival, text in arrivals) or [0]


class Soak:
    def __init__(self, command, folder, cameras, broker, disk):
        self.command, self.folder, self.broker, self.disk = command, folder, broker, disk
        sources = {
            f"camera-{i}": {"uri": cameras[i // 2].uri(i), "timeout": 5, "max-backoff": 5}
            for i in range(STREAMS)
        }
        text = SITE.format(sources=json.dumps(sources), port=broker.port, disk=disk.path)
        (folder / "site.yaml").write_text(text)
        os.mkfifo(folder / "pipe")
        # With a writer of our own, neither pipe ends when the process is killed.
        self.pipe = Reader(os.open(folder / "pipe", os.O_RDWR))
        output, self.input = os.pipe()
        self.stdout = Reader(output)
        self.faults = Faults(cameras, broker, disk, self.pipe)
        self.kills = []
        self.start()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "run", self.folder / "site.yaml"], stdout=self.input, stderr=log
            )

    def run_with_faults(self, seconds):
        """Returns the peak of each resource."""
        end, samples = time.monotonic() + seconds, []
        while time.monotonic() < end:
            assert self.process.poll() is None, "ocellus has ended"
            self.faults.step()
            samples.append(resource_usage(self.process.pid))
            time.sleep(min(1, max(0, end - time.monotonic())))
        return {name: max(sample[name] for sample in samples) for name in samples[0]}

    def run_minute(self, minute):
        """Prints the minute's figures, and returns its peak memory in megabytes."""
        start = time.time()
        peak = self.run_with_faults(60)
        delays = self.stdout.delays(start)
        p99, worst = 1000 * delays[len(delays) * 99 // 100], 1000 * delays[-1]
        figures = f"{peak['megabytes']:6.1f} {peak['threads']:6} {peak['descriptors']:10} {len(delays):9}"
        print(f"{minute:4} {figures} {p99:10.0f} {worst:8.0f}", flush=True)
        return peak["megabytes"]

    def run_with_kills(self, count):
        rng = random.Random(2)
        for _ in range(count):
            self.run_with_faults(rng.uniform(2, 22))
            self.process.kill()
            self.process.wait()
            self.kills.append(time.time())
            self.start()

    def streams_recover(self, when):
        self.faults.recover()
        time.sleep(20)
        recovered = time.time()
        time.sleep(10)
        count = len({line["stream"] for line in self.stdout.lines(recovered)})
        return f"{count} of {STREAMS} streams ran {when}", count == STREAMS

    def stops(self):
        self.process.terminate()
        status = self.process.wait(timeout=120)
        time.sleep(1)
        return f"the exit status was {status}", status == 0

    def check_outputs(self):
        # A kill costs the last second of results, which were captured a little earlier still.
        unsaved = [(kill - 1.5, kill) for kill in self.kills]
        expected = self.stdout.lines()
        on_disk = [json.loads(text) for text in (self.disk.path / "all.jsonl").read_text().splitlines()]
        published = [line for _, line in self.broker.received()]
        return [
            checks.has_every_line("stdout", expected, on_disk + published, unsaved),
            checks.has_every_line("stalled pipe", self.pipe.lines(), expected, unsaved),
            checks.has_every_line("full disk", on_disk, expected, unsaved),
            # MQTT delivers a message again if the connection was lost before its acknowledgement.
            checks.has_every_line("broker", published, expected, unsaved, may_repeat=True),
            checks.videos_play([*self.disk.path.glob("*.mp4"), *self.folder.glob("*.mkv")]),
        ]

    def run(self, minutes):
        print("minute  MB  threads  descriptors  frames  delay p99 and max (ms)", flush=True)
        try:
            memory = [self.run_minute(minute) for minute in range(1, minutes + 1)]
            found = [checks.memory_is_flat(memory), checks.delay_is_short(self.stdout.delays())]
            # A kill would hide both a leak and a stuck source, so the kills come after those checks.
            found.append(self.streams_recover("before the kills"))
            self.run_with_kills(minutes)
            found += [self.streams_recover("at the end"), self.stops()]
        finally:
            self.process.kill()
            print(*(self.folder / "log").read_text().splitlines()[-20:], sep="\n")
        print("faults:", dict(self.faults.counts), "and", len(self.kills), "kills of the process")
        found += self.check_outputs()
        for text, passed in found:
            print("ok    " if passed else "FAILED", text)
        return all(passed for _, passed in found)


def main(program, minutes, cores):
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[-int(cores) :]))
    command = ["taskset", "--cpu-list", allowed, Path(program).resolve()]
    print(f"== on the cores {allowed}", flush=True)
    cameras = [Camera() for _ in range(STREAMS // 2)]
    with (
        tempfile.TemporaryDirectory() as name,
        Mosquitto(Path(name)) as broker,
        SmallDisk(Path(name) / "disk", megabytes=32 + 8 * int(minutes)) as disk,
    ):
        if not disk.is_mounted:
            raise SystemExit("the soak test needs user namespaces, to mount a disk that it can fill")
        try:
            # The first camera ends each stream in good order, after 15 seconds.
            cameras[0].start("--frames", "150")
            for camera in cameras[1:]:
                camera.start()
            return Soak(command, Path(name), cameras, broker, disk).run(int(minutes))
        finally:
            for camera in cameras:
                camera.kill()


sys.exit(0 if main(*sys.argv[1:]) else 1)
