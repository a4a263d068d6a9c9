"""Times int8 models against OpenVINO's and ONNX Runtime's int8 and their float originals, on one thread.

The NNCF models are made in FOLDER, with seeded weights, unless they are already there. Each is timed as IR
with FakeQuantize and as ONNX with QuantizeLinear. The engines take turns in this process and are timed by its
CPU time, so a busy machine changes the ratios little. Each ratio is the other engine's time divided by ours.
"""

import argparse
import statistics
import time
from collections import Counter
from pathlib import Path

from compare import ONE_THREAD, alternate, inputs_for, medians, print_header, print_row
from engines import Engine, Ocellus, OnnxRuntime, OpenVino
from quantized_models import SIDES, nncf_models

DETECTOR = "person-vehicle-bike-detection-2000"


def compare(title: str, original: Path, quantised: list[Path], rounds: int) -> None:
    """Prints a row for each form of the model. The rival is the fastest engine on any of its forms."""
    inputs = inputs_for(original)
    ours: list[Engine] = [Ocellus(path, inputs, ONE_THREAD) for path in (original, *quantised)]
    rivals: list[Engine] = [
        (OpenVino if path.suffix == ".xml" else OnnxRuntime)(path, inputs, ONE_THREAD) for path in quantised
    ]
    times = alternate([engine.run for engine in (*ours, *rivals)], rounds, time.process_time)
    typical = medians(times)
    rival = min(range(len(ours), len(typical)), key=lambda index: typical[index])
    for index, path in enumerate(quantised, 1):
        print_row(
            f"{title}, {'IR' if path.suffix == '.xml' else 'ONNX'}",
            *(f"{statistics.median(row[other] / row[index] for row in times):.2f}" for other in (rival, 0)),
            ", ".join(f"{ms:.3g}" for ms in (typical[index], typical[0], *typical[len(ours) :])),
        )


def print_profile(model: Path) -> None:
    engine = Ocellus(model, inputs_for(model), ONE_THREAD, profile=True)
    runs = []
    for _ in range(5):
        engine.run(1)
        runs.append(engine.profile())
    microseconds: Counter[str] = Counter()
    for steps in zip(*runs, strict=True):
        microseconds[steps[0].kernel] += round(1000 * min(step.milliseconds for step in steps))
    print(
        f"\n{model.name}:",
        ", ".join(f"{name} {us / 1000:.2f} ms" for name, us in microseconds.most_common(8)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path, help=f"a folder with ir/{DETECTOR}/FP16 and FP16-INT8")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", nargs="*", choices=list(SIDES), default=list(SIDES))
    parser.add_argument("--profile", action="store_true", help="also print each kind of kernel's time")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    models = {name: list(nncf_models(name, arguments.folder.resolve())) for name in arguments.only}
    if arguments.data:
        folder = arguments.data / "ir" / DETECTOR
        models[DETECTOR] = [folder / precision / f"{DETECTOR}.xml" for precision in ("FP16", "FP16-INT8")]
    print_header(
        "Model", "Against the faster int8", "Against our fp32", "ms: ours, our fp32, OpenVINO, ONNX Runtime"
    )
    for name, (original, *quantised) in models.items():
        compare(name, original, quantised, arguments.rounds)
    if arguments.profile:
        for _, ir, *_ in models.values():
            print_profile(ir)


if __name__ == "__main__":
    main()
