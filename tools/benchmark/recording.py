"""Measures the CPU time that `record` adds to the analysis of a live camera, beside `ffmpeg -c copy`.

usage: recording.py OCELLUS CLIP [--seconds S] [--rounds N]

CLIP is H.264 in MP4, which a loopback RTSP server plays in a loop at its own frame rate. All programs read it
at the same time, so a busy machine slows them alike.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

WARM_UP_SECONDS = 5


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    """Reads the process's CPU-time clock, whose id clock_getcpuclockid() derives from the pid in this way."""
    assert process.poll() is None, f"{process.args!r} has ended"
    return time.clock_gettime(~process.pid << 3 | 2)


def commands(ocellus: Path, camera: str, folder: Path) -> dict[str, list[str]]:
    def site(name: str, source: dict[str, str], records: bool) -> list[str]:
        outputs = [{"json": f"{name}.jsonl"}, *([{"record": f"{name}/{{time}}.mp4"}] if records else [])]
        path = folder / f"{name}.yaml"
        path.write_text(
            json.dumps({"sources": {"a": source}, "pipeline": [], "outputs": outputs, "state": name})
        )
        return [str(ocellus), "run", str(path)]

    # Decoding varies by more than the copy costs. With no analysed stream, all that remains is the copy.
    absent = camera.replace("/0", "/absent")
    copy = f"ffmpeg -v error -nostdin -rtsp_transport tcp -i {camera} -c copy -f segment -segment_time 60"
    return {
        "decoding": site("decoding", {"uri": camera}, False),
        "decoding and record": site("both", {"uri": camera}, True),
        "record-uri alone": site("copy", {"uri": absent, "record-uri": camera}, True),
        "ffmpeg -c copy": [*copy.split(), str(folder / "ffmpeg-%d.mp4")],
    }


def measure(programs: dict[str, list[str]], seconds: int, rounds: int) -> dict[str, list[float]]:
    """Returns each program's share of a core in each round, in percent."""
    shares: dict[str, list[float]] = {name: [] for name in programs}
    with contextlib.ExitStack() as stack:
        running = {}
        for name, command in programs.items():
            running[name] = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(running[name].terminate)
        time.sleep(WARM_UP_SECONDS)
        for _ in range(rounds):
            start, before = time.monotonic(), {name: cpu_seconds(each) for name, each in running.items()}
            time.sleep(seconds)
            for name, process in running.items():
                shares[name].append(100 * (cpu_seconds(process) - before[name]) / (time.monotonic() - start))
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ocellus", type=Path)
    parser.add_argument("clip")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    serve = ["/usr/bin/python3", str(Path(__file__).with_name("rtsp_server.py")), options.clip]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as server, tempfile.TemporaryDirectory() as folder:
        try:
            assert server.stdout is not None
            camera = f"rtsp://127.0.0.1:{int(server.stdout.readline())}/0"
            shares = measure(commands(options.ocellus, camera, Path(folder)), options.seconds, options.rounds)
        finally:
            server.terminate()
        for name in ("both", "copy"):
            assert any(Path(folder, name).glob("*.mp4")), "nothing was recorded"
    pairs = zip(shares["decoding and record"], shares["decoding"], strict=True)
    shares["record beyond decoding"] = [both - alone for both, alone in pairs]
    peer = statistics.median(shares["ffmpeg -c copy"])
    print("| Program | Percent of a core | Range | Against ffmpeg |\n|---|---|---|---|")
    for name, each in shares.items():
        share = statistics.median(each)
        print(f"| {name} | {share:.2f} | {min(each):.2f} to {max(each):.2f} | {share / peer:.1f}x |")


if __name__ == "__main__":
    main()
