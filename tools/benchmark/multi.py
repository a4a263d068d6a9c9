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
# Milliseconds for one inference.
TEAMS = [(10, 11), (10, 30), (5, 40), (4, 80), (6, 15, 40)]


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

        for team in TEAMS:
            for pace in team:
                library = ocellus.parent / "benchmark/libpaced-device.so"
                shutil.copy(library, folder / f"libocellus-device-{pace}ms.so")
            devices = ",".join(f"{pace}MS" for pace in team)
            summed = sum(fps(device, 1, 0.4) for device in devices.split(","))
            # As many requests as optimal_requests() asks for, and the elements keep in flight.
            together = fps(f"MULTI:{devices}", 5 * len(team), 3)
            print(f"{devices:21} {summed:13.1f} {together:7.1f} {together / summed:7.1%}")


if __name__ == "__main__":
    main()
