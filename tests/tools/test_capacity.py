"""`ocellus capacity`. CPU times are compared only with each other and with the kernel's count."""

import json
import math
import os
import resource
import shutil
import socket

import pytest
from brokers import eventually, unused_port
from commands import output_of
from sites import Camera, Site

MOTION = {"detect": {"model": "motion"}}


def camera(rate=10):
    return {
        "gst": f"videotestsrc is-live=true pattern=ball ! video/x-raw,width=160,height=120,framerate={rate}/1"
    }


def write_site(ocellus, sources, pipeline=(), outputs=()):
    return ocellus.write(
        "site.yaml", json.dumps({"sources": sources, "pipeline": pipeline, "outputs": outputs})
    )


def measure(ocellus, *site, seconds=1, **options):
    return json.loads(
        ocellus("capacity", write_site(ocellus, *site), "--seconds", seconds, "--json", **options).stdout
    )


def parts_of(source):
    return {part["name"]: part for part in [source["reading"], *source["steps"], *source["outputs"]]}


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """Six seconds of H.264 at 25 frames a second, which is costly to decode and to encode."""
    path = tmp_path_factory.mktemp("noise") / "noise.mp4"
    picture = "color=gray:size=640x360:rate=25:duration=6,noise=alls=60:allf=t"
    output_of("ffmpeg", "-v", "error", "-f", "lavfi", "-i", picture, "-preset", "ultrafast", path)
    return str(path)


def test_the_parts_add_up_to_what_the_kernel_counts(ocellus, noise):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = measure(ocellus, {"noise": noise}, [], [{"video": "out.mp4"}], seconds=300)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    whole_process = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    # One of the six seconds is start-up, and so is loading GStreamer.
    assert 0.5 * whole_process < report["cpu_seconds"] < 0.9 * whole_process

    parts = parts_of(report["sources"][0])
    attributed = sum(part["cpu_seconds"] for part in parts.values())
    assert attributed + report["other"]["cpu_seconds"] == pytest.approx(report["cpu_seconds"], rel=0.01)
    # Both codecs work in threads that their libraries start.
    assert (
        min(parts["reading"]["cpu_seconds"], parts["video"]["cpu_seconds"])
        > 3 * report["other"]["cpu_seconds"]
    )


def test_a_recording_is_costed_at_its_own_frame_rate(ocellus, clips, noise):
    report = measure(ocellus, {"square": str(clips / "square.mp4"), "noise": noise}, [MOTION], seconds=300)
    for source, rate, frames in zip(report["sources"], (10, 25), (40, 150), strict=True):
        assert source["fps"] == pytest.approx(rate)
        assert 0.5 * frames < source["frames"] < frames - rate
        for part in parts_of(source).values():
            assert part["cores"] == pytest.approx(part["cpu_seconds"] / source["frames"] * rate)
    assert report["cores"] == pytest.approx(
        sum(each["cores"] for each in [*report["sources"], report["other"]])
    )
    assert report["cameras"] == math.floor(report["available_cores"] / (report["cores"] / 2))
    square, noise = report["sources"]
    assert square["cameras"] > report["cameras"] >= noise["cameras"]


def test_a_shared_model_is_charged_to_the_stream_that_uses_it(ocellus, clips, data):
    clip = str(clips / "square.mp4")
    sources = {"all": clip, "few": {"uri": clip, "set": {"detect": {"inference-interval": 5}}}}
    steps = [
        {"detect": {"model": str(data / "models/yolox_nano.onnx"), "decoder": "yolox"}},
        "track",
        {"gst": "identity sleep-time=50000"},
    ]
    report = measure(ocellus, sources, steps, seconds=300)
    every, few = map(parts_of, report["sources"])
    assert 2.5 < every["detect"]["cores"] / few["detect"]["cores"] < 10
    # Neither waiting nor the work of a neighbour counts.
    assert every["detect"]["cores"] > 5 * max(every[name]["cores"] for name in ("reading", "track", "gst"))
    assert every["detect"]["cores"] > 3 * report["other"]["cores"]
    assert every["detect"]["computed_share"] == few["detect"]["computed_share"] == 1
    assert "computed_share" not in every["track"]


def test_a_camera_that_drops_frames_is_costed_for_all_of_them(ocellus):
    slow = {"gst": "identity sleep-time=100000"}
    [source] = measure(ocellus, {"gate": camera(50)}, [slow], seconds=4)["sources"]
    assert source["overloaded"]
    assert source["fps"] > 2 * source["frames"] / source["seconds"]
    step = source["steps"][0]
    assert step["cores"] == pytest.approx(step["cpu_seconds"] / source["frames"] * source["fps"])


def test_only_the_cores_that_the_process_may_use_count(ocellus):
    one_core = {min(os.sched_getaffinity(0))}
    arguments = ["capacity", write_site(ocellus, {"gate": camera()}, [MOTION]), "--seconds", 1]
    with ocellus.start(*arguments, preexec_fn=lambda: os.sched_setaffinity(0, one_core)) as process:
        table = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    names = [line[:24].strip() for line in table.splitlines()[1:7]]
    assert names[0].startswith("gate at ")
    assert names[1:] == ["reading and decoding", "detect", "output json", "other", "total"]
    assert f"1 core would carry {table.splitlines()[1].split()[-1]} such cameras" in table


def test_nothing_of_the_site_is_touched(ocellus, tmp_path, clips):
    kept = tmp_path / "kept"
    for name in ("gate.jsonl", "step.jsonl", "gate.mp4", "gate-00000.mkv", "raw", "state/file"):
        ocellus.write(f"kept/{name}", "the site's own")
    (scratch := tmp_path / "scratch").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        site = {
            "state": str(kept / "state"),
            "sources": {"gate": str(clips / "square.mp4")},
            "pipeline": [
                MOTION,
                "track",
                {"zones": {"lines": {"door": [[0.5, 0], [0.5, 1]]}}},
                {"publish": {"file-path": str(kept / "step.jsonl")}},
                {"publish": {"name": "broker", "method": "mqtt", "address": address}},
                {"gst": f"tee name=t ! queue ! filesink async=false location={kept}/raw t. ! queue"},
            ],
            "outputs": [
                {"json": "kept/{stream}.jsonl"},
                {"json": "../beside.jsonl"},
                {"json": "-"},
                {"video": str(kept / "gate.mp4")},
                {"video": {"path": str(kept / "gate.mkv"), "segment": 1, "keep": 1}},
                {"snapshot": str(kept / "{frame}.jpg")},
                {"mqtt": address},
                {"kafka": address},
                {"rtsp": f"rtsp://{address}/gate"},
            ],
        }
        ocellus.write("site.yaml", json.dumps(site))
        before = {path: path.read_bytes() for path in kept.rglob("*") if path.is_file()}
        result = ocellus("capacity", "site.yaml", "--json", env={"TMPDIR": str(scratch)})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert {path: path.read_bytes() for path in kept.rglob("*") if path.is_file()} == before
    assert list(scratch.iterdir()) == []
    report = json.loads(result.stdout)
    outputs = report["sources"][0]["outputs"]
    names = ["json", "json-2", "json-3", "video", "video-2", "snapshot", "mqtt", "kafka"]
    assert [each["name"] for each in outputs] == names
    assert all(each["cpu_seconds"] > 0 for each in outputs)
    for words in (
        "the output rtsp is left out",
        "the step gst at site.yaml",
        "mqtt is costed",
        "kafka is costed",
    ):
        assert any(words in note for note in report["notes"])


def test_it_runs_beside_the_site_on_the_same_camera(ocellus):
    server = Camera().start()
    outputs = [{"json": "out/{stream}.jsonl"}, {"rtsp": f"rtsp://127.0.0.1:{unused_port()}/gate"}]
    text = json.dumps({"sources": {"gate": server.uri()}, "pipeline": [MOTION], "outputs": outputs})
    try:
        with Site.running(ocellus, text) as site:
            site.wait_for_more("gate")
            report = json.loads(ocellus("capacity", "site.yaml", "--seconds", 2, "--json").stdout)
            site.wait_for_more("gate")
            site.stop()
            assert len({line["run"] for line in site.results("gate")}) == 1
    finally:
        server.kill()
    assert report["sources"][0]["fps"] == pytest.approx(10, rel=0.3)
    assert report["sources"][0]["reading"]["cores"] > 0


def test_a_source_that_cannot_be_shared_is_refused(ocellus, tmp_path, clips):
    os.mkfifo(tmp_path / "pipe.ts")
    with socket.socket(type=socket.SOCK_DGRAM) as site:
        site.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        site.bind(("127.0.0.1", 0))
        port = site.getsockname()[1]
        for source, cause in [
            (f"udp://127.0.0.1:{port}", f"receiving on UDP port {port}"),
            ({"gst": f"udpsrc address=127.0.0.1 port={port} ! decodebin"}, f"receiving on UDP port {port}"),
            ({"gst": "videotestsrc ! tee name=t ! queue ! filesink location=raw t. ! queue"}, "its filesink"),
            ("pipe.ts", "only one reader"),
        ]:
            errors = ocellus("capacity", write_site(ocellus, {"gate": source}), status=2).stderr
            assert cause in errors
            assert "--source gate=FILE" in errors
    assert not (tmp_path / "raw").exists()
    ocellus("capacity", "site.yaml", "--source", f"gate={clips}/square.mp4", "--seconds", 1)


def test_sources_that_cannot_be_measured_are_named_and_the_rest_are_costed(ocellus, tmp_path, clips):
    (tmp_path / "folder").mkdir()
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(clips / "square.mp4", tmp_path / "folder" / name)
    with socket.socket() as no_camera:
        no_camera.bind(("127.0.0.1", 0))
        sources = {
            "down": f"rtsp://me:hunter2@127.0.0.1:{no_camera.getsockname()[1]}/live",
            "short": {"gst": "videotestsrc num-buffers=3"},
            "folder": "folder",
        }
        result = ocellus("capacity", write_site(ocellus, sources), "--seconds", 1, "--json", status=1)
    assert "hunter2" not in result.stdout + result.stderr
    assert "down was not measured: " in result.stderr
    assert "short was not measured: it is too short" in result.stderr
    report = json.loads(result.stdout)
    assert ["error" in source for source in report["sources"]] == [True, True, False]
    assert report["cameras"] == report["sources"][2]["cameras"]
    assert report["notes"] == ["folder counts as one camera, costed by its first file"]


def test_an_interrupted_run_leaves_no_file(ocellus, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    config = write_site(ocellus, {"gate": camera()}, [MOTION], [{"video": "gate.mp4"}])
    with ocellus.start("capacity", config, "--seconds", 3600, env={"TMPDIR": str(scratch)}) as process:
        try:
            eventually(lambda: list(scratch.rglob("*.mp4")))
            process.terminate()
            assert process.wait(120) in (0, 1)
        finally:
            process.kill()
    assert list(scratch.iterdir()) == []


def test_incremental_inference_shows_in_the_share_and_in_the_cost(ocellus, data):
    clip = str(data / "clips/one-by-one-person-detection.mp4")
    sources = {"whole": clip, "changes": {"uri": clip, "set": {"detect": {"incremental": True}}}}
    steps = [{"detect": {"model": str(data / "models/yolox_nano.onnx"), "decoder": "yolox"}}]
    whole, changes = (source["steps"][0] for source in measure(ocellus, sources, steps, seconds=3)["sources"])
    assert 0 < changes["computed_share"] < 0.5 < whole["computed_share"]
    assert changes["cores"] < whole["cores"]
