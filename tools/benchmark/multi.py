"""Measures how much of its devices' summed throughput MULTI reaches, with devices of known speeds.

usage: multi.py OCELLUS
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx.parser

MODEL = '<ir_version: 8, opset_import: ["": 17]> net (float[1, 8] x) => (float[1, 8] y) { y = Relu (x) }'
# Each tuple is a set of devices, given as each device's milliseconds per inference.
DEVICE_SETS = [(10, 11), (10, 30), (5, 40), (4, 80), (6, 15, 40)]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ocellus = Path(sys.argv[1])
    print("devices               alone, summed   MULTI   share")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx.save(onnx.parser.parse_model(MODEL), folder / "model.onnx")

        def fps(device: str, streams: int, seconds: float) -> float:
            command = [str(ocellus), "bench", f"{folder}/model.onnx", "--device", device, "--json"]
            command += ["--streams", str(streams), "--seconds", str(seconds)]
            output = subprocess.check_output(command, env={**os.environ, "OCELLUS_DEVICE_PATH": name})
            return json.loads(output)["fps"]

        for device_set in DEVICE_SETS:
            for latency in device_set:
                library = ocellus.parent / "benchmark/libpaced-device.so"
                shutil.copy(library, folder / f"libocellus-device-{latency}ms.so")
            devices = ",".join(f"{latency}MS" for latency in device_set)
            summed = sum(fps(device, 1, 0.4) for device in devices.split(","))
            # Use as many requests as optimal_requests() recommends, which is what the elements keep in
            # flight.
            together = fps(f"MULTI:{devices}", 5 * len(device_set), 3)
            print(f"{devices:21} {summed:13.1f} {together:7.1f} {together / summed:7.1%}")


if __name__ == "__main__":
    main()
