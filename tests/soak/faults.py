"""The faults that the soak test injects."""

import collections
import random
import time


class Faults:
    """Starts a fault every few seconds, and ends each after a while."""

    def __init__(self, cameras, broker, disk, reader):
        self.kinds = [("camera killed", camera, camera.kill, camera.restart) for camera in cameras]
        self.kinds += [("camera frozen", camera, camera.freeze, camera.thaw) for camera in cameras]
        self.kinds += [
            ("broker stopped", broker, broker.stop, broker.start),
            ("disk full", disk, disk.fill, disk.free),
            ("reader stalled", reader, reader.stall, reader.resume),
        ] * 2
        self.rng = random.Random(1)
        self.active = {}
        self.counts = collections.Counter()

    def step(self):
        self.recover(time.time())
        name, target, begin, end = self.rng.choice(self.kinds)
        if self.rng.random() < 0.15 and target not in self.active:
            now, length = time.time(), self.rng.uniform(2, 25)
            begin()
            self.counts[name] += 1
            self.active[target] = (now + length, end)

    def recover(self, now=float("inf")):
        for target, (until, end) in list(self.active.items()):
            if now >= until:
                end()
                del self.active[target]
