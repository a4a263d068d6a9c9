"""Times Ocellus against OpenVINO and ONNX Runtime, and prints the ratios as Markdown tables.

The engines run alternately in this process. Each ratio is the median, over the rounds, of the faster
baseline's time divided by Ocellus's time in the same round, so a ratio above 1 means that Ocellus is faster.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from chart import draw_chart
from engines import Engine, Inputs, Ocellus, OnnxRuntime, OpenVino, Setting, bridge, pointer

ONE_THREAD = Setting("1 thread", 1, 1)
SETTINGS = (ONE_THREAD, Setting("2 threads, latency", 2, 1), Setting("2 streams, throughput", 1, 2))
TURN_SECONDS = 0.12
# The pause between engines, long enough for the previous engine's idle threads to stop spinning.
PAUSE_SECONDS = 0.06


def inputs_for(model: Path) -> Inputs:
    """Returns random inputs with the shapes that the model declares."""
    random = np.random.default_rng(0)
    if model.name == "silero_vad.onnx":
        chunk = random.random((1, 576), np.float32) - 0.5
        return {"input": chunk, "state": np.zeros((2, 1, 128), np.float32), "sr": np.array(16000)}
    import openvino

    ports = openvino.Core().read_model(model).inputs
    return {port.any_name: random.random(tuple(port.shape), np.float32) for port in ports}


def alternate(
    turns: Sequence[Callable[[int], None]], rounds: int, clock: Callable[[], float] = time.perf_counter
) -> list[list[float]]:
    """Returns the milliseconds per run, by round and then by engine. The order rotates each round."""
    for turn in turns:
        turn(2)
    start = clock()
    turns[0](2)
    count = max(2, round(2 * TURN_SECONDS / (clock() - start)))
    times = [[0.0] * len(turns) for _ in range(rounds)]
    for number, row in enumerate(times):
        for offset in range(len(turns)):
            index = (number + offset) % len(turns)
            time.sleep(PAUSE_SECONDS)
            turns[index](1)
            start = clock()
            turns[index](count)
            row[index] = (clock() - start) * 1000 / count
    return times


def ratio(times: list[list[float]]) -> float:
    baseline = min(range(1, len(times[0])), key=lambda index: medians(times)[index])
    return statistics.median(row[baseline] / row[0] for row in times)


def medians(times: list[list[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*times, strict=True)]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def baselines(model: Path, inputs: Inputs, setting: Setting) -> list[Engine]:
    engines: list[Engine] = []
    if model.name != "silero_vad.onnx":  # OpenVINO cannot read it.
        engines.append(OpenVino(model, inputs, setting))
    if model.suffix == ".onnx":
        engines.append(OnnxRuntime(model, inputs, setting))
    return engines


def title_of(model: Path) -> str:
    return model.stem + (" (int8)" if "INT8" in model.parent.name else "")


def compare_models(
    models: Sequence[Path], settings: Sequence[Setting], rounds: int
) -> dict[str, list[float]]:
    print_header(
        "Model",
        *(setting.title for setting in settings),
        "ms at 1 thread: ours, baselines",
        "Share of FMA peak",
        "Reference ops",
    )
    ratios = {}
    for model in models:
        inputs = inputs_for(model)
        times = [
            alternate(
                [
                    engine.run
                    for engine in (Ocellus(model, inputs, setting), *baselines(model, inputs, setting))
                ],
                rounds,
            )
            for setting in settings
        ]
        profiled = Ocellus(model, inputs, ONE_THREAD, profile=True)
        profiled.run(1)
        steps = profiled.profile()
        share = (
            sum(step.flops for step in steps) / medians(times[0])[0] * 1000 / bridge().ocellus_peak_flops()
        )
        ratios[title_of(model)] = [ratio(one) for one in times]
        print_row(
            title_of(model),
            *(f"{value:.2f}" for value in ratios[title_of(model)]),
            ", ".join(f"{value:.3g}" for value in medians(times[0])),
            f"{share:.0%}",
            ", ".join(sorted({step.op for step in steps if step.kernel == "reference"})) or "none",
        )
    return ratios


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def measure_loading(engine: str, model: Path) -> None:
    """Prints the milliseconds to load and compile, and the peak memory added by that and one run.

    It must run in a fresh process.
    """
    if engine == "OpenVINO":
        import openvino  # noqa: F401  Imported early, to keep the import out of the measurement.
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_mib()
    start = time.perf_counter()
    loaded = (OpenVino if engine == "OpenVINO" else Ocellus)(model, {}, ONE_THREAD)
    elapsed = time.perf_counter() - start
    loaded.run(1)
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    print(elapsed * 1000, int(peak.split()[1]) / 1024 - before)


def compare_loading(model: Path) -> None:
    print_header(f"Loading {model.stem}", "ms", "Peak memory added, MiB")
    for engine in ("Ocellus", "OpenVINO"):
        command = [sys.executable, __file__, "--load-only", engine, str(model)]
        runs = [[float(word) for word in subprocess.check_output(command).split()] for _ in range(5)]
        print_row(engine, *(f"{value:.0f}" for value in medians(runs)))


def compare_preprocessing(rounds: int) -> None:
    import cv2

    cv2.setNumThreads(1)
    print_header("I420 to a letterboxed 640x640 tensor", "Ratio", "ms: ours, OpenCV")
    tensor = np.empty((3, 640, 640), np.float32)
    # 1080p scales down by exactly 3, so each bilinear sample falls on one pixel. The second size needs real
    # interpolation.
    for width, height in ((1920, 1080), (2048, 1152)):
        frame = np.random.default_rng(0).integers(0, 256, (height * 3 // 2, width), np.uint8)

        def ours(count: int, frame: np.ndarray = frame, size: tuple[int, int] = (width, height)) -> None:
            for _ in range(count):
                bridge().ocellus_letterbox(pointer(frame), *size, pointer(tensor), 640)

        def opencv(count: int, frame: np.ndarray = frame) -> None:
            for _ in range(count):
                small = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_I420), (640, 360))
                padded = cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=(114, 114, 114))
                cv2.dnn.blobFromImage(padded, 1 / 255)

        times = alternate([ours, opencv], rounds)
        print_row(
            f"{width}x{height}", f"{ratio(times):.1f}", ", ".join(f"{value:.2f}" for value in medians(times))
        )


def compare_antialiasing(rounds: int) -> None:
    import cv2
    from PIL import Image

    cv2.setNumThreads(1)
    print_header("I420 to a bicubic, antialiased 224x224 crop", "Ratio", "ms: ours, OpenCV with Pillow")
    tensor = np.empty((3, 224, 224), np.float32)
    for width, height in ((1920, 1080), (768, 576)):
        frame = np.random.default_rng(0).integers(0, 256, (height * 3 // 2, width), np.uint8)

        def ours(count: int, frame: np.ndarray = frame, size: tuple[int, int] = (width, height)) -> None:
            for _ in range(count):
                bridge().ocellus_bicubic_crop(pointer(frame), *size, pointer(tensor), 224)

        def pillow(count: int, frame: np.ndarray = frame, size: tuple[int, int] = (width, height)) -> None:
            square = ((size[0] - size[1]) // 2, 0, (size[0] + size[1]) // 2, size[1])
            for _ in range(count):
                picture = Image.fromarray(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_I420))
                small = picture.resize((224, 224), Image.Resampling.BICUBIC, square)
                cv2.dnn.blobFromImage(np.asarray(small), 1 / 255)

        times = alternate([ours, pillow], rounds)
        print_row(
            f"{width}x{height}", f"{ratio(times):.1f}", ", ".join(f"{value:.2f}" for value in medians(times))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="+", type=Path, help=".onnx or .xml files; loading is timed on the first"
    )
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--chart", type=Path, help="also draw the ratios into this SVG file")
    parser.add_argument("--load-only", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.load_only:
        measure_loading(arguments.load_only, arguments.models[0])
        return
    settings = SETTINGS if len(os.sched_getaffinity(0)) > 1 else SETTINGS[:1]
    print(f"One core's FMA peak: {bridge().ocellus_peak_flops() / 1e9:.0f} GFLOP/s")
    ratios = compare_models(arguments.models, settings, arguments.rounds)
    compare_loading(arguments.models[0])
    compare_preprocessing(arguments.rounds)
    compare_antialiasing(arguments.rounds)
    if arguments.chart:
        arguments.chart.write_text(
            draw_chart(
                "Speed relative to the faster of OpenVINO and ONNX Runtime",
                ratios,
                [setting.title for setting in settings],
            )
        )


if __name__ == "__main__":
    main()
