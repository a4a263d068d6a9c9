"""`ocellus run` as a service: the systemd unit's commands, reloads, stops, and what outlasts a run."""

import contextlib
import fcntl
import json
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import onnx
import pytest
from brokers import eventually, unused_port
from sites import Site

UNIT = (Path(__file__).parents[2] / "configs/systemd/ocellus.service").read_text()
EVERY_FRAME = {"json": {"path": "out/{stream}.jsonl", "add-empty-results": True}}


def camera(pattern="ball", rate=20):
    caps = f"video/x-raw,width=64,height=48,framerate={rate}/1"
    return {"gst": f"videotestsrc is-live=true pattern={pattern} ! {caps}"}


def site_text(sources, steps=(), outputs=(EVERY_FRAME,)):
    return json.dumps({"sources": sources, "pipeline": list(steps), "outputs": list(outputs)})


def unit_command(key, replacements):
    [line] = re.findall(rf"^{key}=ocellus (.*)$", UNIT, re.MULTILINE)
    for old, new in replacements.items():
        line = line.replace(old, str(new))
    return shlex.split(line)


def picture_status(port, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request(f"http://127.0.0.1:{port}/picture?source=gate", headers=headers)
    try:
        return urllib.request.urlopen(request).status
    except urllib.error.HTTPError as error:
        return error.code


def test_the_unit_writes_under_its_state_folder_and_its_page_needs_the_token(ocellus, clips):
    steps = [{"publish": {"file-path": "step.jsonl"}}]
    outputs = [EVERY_FRAME, {"video": "out/{stream}.mp4"}]
    ocellus.write("etc/ocellus/site.yaml", site_text({"gate": camera(), "yard": "yard.avi"}, steps, outputs))
    shutil.copy(clips / "square.avi", ocellus.folder / "etc/ocellus/yard.avi")
    state, port = ocellus.folder / "var/ocellus", unused_port()
    state.mkdir(parents=True)
    places = {"/etc/": f"{ocellus.folder}/etc/", "%S": state.parent, ":8080": f":{port}"}
    tokens = []
    for _ in range(2):
        with ocellus.start(*unit_command("ExecStart", places)) as process:
            try:
                assert "serving" in process.stderr.readline()
                tokens.append((state / "http-token").read_text().strip())
                eventually(lambda: picture_status(port, tokens[0]) == 200)
                assert picture_status(port) == 401
                eventually(lambda: all((state / f"out/{name}.mp4").exists() for name in ("gate", "yard")))
            finally:
                process.terminate()
            assert process.wait(timeout=120) == 0
    assert tokens[0] == tokens[1]
    assert (state / "http-token").stat().st_mode & 0o077 == 0
    assert (state / "step.jsonl").exists()
    assert ocellus.lines(state / "out/yard.jsonl")
    assert sorted(file.name for file in ocellus.folder.glob("etc/ocellus/*")) == ["site.yaml", "yard.avi"]


@pytest.mark.parametrize(("top", "database"), [({}, "state.db"), ({"state": "kept"}, "kept/state.db")])
def test_a_services_backlog_is_in_its_state_folder(ocellus, top, database):
    broker = {"mqtt": {"address": f"127.0.0.1:{unused_port()}", "add-empty-results": True}}
    site = {"sources": {"gate": camera()}, "pipeline": [], "outputs": [broker], **top}
    config, state = ocellus.write("etc/site.yaml", json.dumps(site)), ocellus.folder / "var"
    with ocellus.start("run", config, "--output-dir", state, env={"STATE_DIRECTORY": str(state)}) as process:
        try:
            eventually((state / database).exists)
        finally:
            process.kill()


def test_the_units_reload_applies_new_variables_and_reports_the_outcome(ocellus):
    text = site_text({"gate": camera("${PATTERN}"), "yard": camera()})
    with Site.running(ocellus, text, env={"PATTERN": "black"}) as site:
        site.wait_for_more("gate")
        reload = unit_command("ExecReload", {"$MAINPID": site.process.pid})
        assert "no change" in ocellus(*reload, env={"PATTERN": "black"}).stderr
        assert "restarted gate\n" in ocellus(*reload, env={"PATTERN": "white"}).stderr
        site.reload(text, "no change")
        assert "PATTERN is not set" in ocellus(*reload, status=2).stderr
        said = ocellus(*reload, status=2, env={"PATTERN": "white", "OCELLUS_HTTP_TOKEN": "new"}).stderr
        assert "OCELLUS_HTTP_TOKEN has changed, which takes a restart" in said
        ocellus.write("site.yaml", text.replace("pipeline", "pipelin"))
        assert "did you mean 'pipeline'" in ocellus(*reload, status=2, env={"PATTERN": "white"}).stderr
        site.wait_for_more("gate", "yard")
        site.stop()
    assert "there is no `ocellus run`" in ocellus(*reload, status=1).stderr


def test_a_camera_is_restarted_when_a_step_refuses_its_frames(ocellus):
    text = site_text({"gate": camera()})
    with Site.running(ocellus, text) as site:
        site.wait_for_more("gate")
        site.reload(site_text({"gate": camera()}, [{"gst": "video/x-raw,width=32"}]))
        site.wait_for_log("not-negotiated")
        site.reload(text)
        site.wait_for_more("gate")


def test_a_reload_notices_a_replaced_replay_file(ocellus):
    def write_replay(label):
        found = {"x": 1, "y": 1, "w": 8, "h": 8, "roi_type": label}
        ocellus.write("replay.jsonl", json.dumps({"frame": 3, "objects": [found]}))

    write_replay("cat")
    text = site_text({"gate": camera()}, [{"import": {"file": "replay.jsonl"}}])
    with Site.running(ocellus, text) as site:
        site.wait_for_more("gate")
        site.reload(text, "no change")
        write_replay("ferret")
        site.reload(text, "restarted gate")
        site.wait_until(lambda: "ferret" in json.dumps(site.results("gate")))


def write_classifier(folder, scores):
    """A model that always gives these scores, which it keeps in a file of their own."""
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        model (float[1, 3, 8, 8] x) => (float[1, 2] y) {
            mean = ReduceMean<axes=[1, 2, 3], keepdims=0>(x) zero = Sub(mean, mean) y = Add(zero, scores)
        }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([scores], np.float32), "scores"))
    folder.mkdir()
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)


def test_a_reload_notices_replaced_weights_and_labels(ocellus):
    write_classifier(ocellus.folder / "live", [0.9, 0.1])
    write_classifier(ocellus.folder / "next", [0.1, 0.9])
    ocellus.write("live/labels.txt", "cat\ndog\n")
    card = "version: 1\nmodel: m.onnx\ninput: {color: RGB, scale: 255, resize: stretch}\n"
    ocellus.write("live/card.yaml", card + "decoder: {type: classification, labels: labels.txt}")
    step = {"classify": {"model": "live/card.yaml", "inference-region": "full-frame"}}
    text = site_text({"gate": camera()}, [step])
    with Site.running(ocellus, text) as site:

        def wait_for_label(label):
            site.wait_until(lambda: f'"{label}"' in json.dumps(site.results("gate")[-1:]))

        wait_for_label("cat")
        site.reload(text, "no change")
        # The new weights have the old ones' size and modification time.
        shutil.copystat(ocellus.folder / "live/weights", ocellus.folder / "next/weights")
        shutil.copy2(ocellus.folder / "next/weights", ocellus.folder / "live/weights")
        site.reload(text, "restarted gate")
        wait_for_label("dog")
        ocellus.write("live/labels.txt", "cat\nfox\n")
        site.reload(text, "restarted gate")
        wait_for_label("fox")
        site.reload(text, "no change")


@contextlib.contextmanager
def full_pipe():
    """The end to write to, of a pipe that is full and that nothing reads."""
    reader, writer = os.pipe()
    os.write(writer, b"x" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    try:
        yield writer
    finally:
        os.close(reader)
        os.close(writer)


def test_a_stalled_reader_of_the_messages_holds_up_neither_a_reload_nor_the_end(ocellus):
    config = ocellus.write("site.yaml", site_text({"gate": camera(), "down": "/dev/video-none"}))
    with full_pipe() as pipe, ocellus.start("run", config, stderr=pipe) as process:
        try:
            site = Site(ocellus, process, None)
            site.wait_for_more("gate")
            ocellus.write(config, site_text({"yard": camera()}))
            ocellus("reload", process.pid)
            site.wait_for_more("yard")
            site.stop()
        finally:
            process.kill()


@pytest.mark.long
def test_a_stop_ends_the_process_even_if_gstreamers_own_log_blocks(ocellus):
    config = ocellus.write("site.yaml", site_text({"gate": camera()}))
    with ocellus.start("run", config, env={"GST_DEBUG": "ocellus-pipeline:4,basesrc:5"}) as process:
        try:
            while "gate: running" not in process.stderr.readline():
                assert process.poll() is None
            site = Site(ocellus, process, None)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout=10)
            site.stop(status=1)
        finally:
            process.kill()


@pytest.mark.parametrize("hard_limit", [128, 2048])
def test_sources_that_would_run_out_of_descriptors_wait_and_that_is_said_once(ocellus, hard_limit):
    names = [f"c{number}" for number in range(30)]
    config = ocellus.write("site.yaml", site_text({name: camera(rate=5) for name in names}))
    log = ocellus.folder / "site.log"

    def set_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard_limit))

    with (
        log.open("w") as errors,
        ocellus.start("run", config, stderr=errors, preexec_fn=set_limit) as process,
    ):
        try:
            site = Site(ocellus, process, log)
            if hard_limit == 128:
                site.wait_for_log("may have only 128 file descriptors")
                names = [name for name in names if site.results(name)]
                assert len(names) >= 5
            site.wait_for_more(*names)
            said = [line for line in site.log().splitlines() if not line.endswith("running again")]
            assert len(said) == (2 if hard_limit == 128 else 0)
        finally:
            process.kill()


def test_the_summary_counts_dropped_frames_and_names_failed_outputs(ocellus):
    (ocellus.folder / "full.jsonl").symlink_to("/dev/full")
    outputs = [
        EVERY_FRAME,
        {"json": {"path": "full.jsonl", "add-empty-results": True, "backlog-size": 0.001}},
    ]
    text = site_text({"gate": camera(rate=200)}, [{"gst": "identity sleep-time=50000"}], outputs)
    with Site.running(ocellus, text) as site:
        site.wait_for_log("dropping frames, as the steps")
        site.wait_for_log("the backlog is full")
        site.process.send_signal(signal.SIGTERM)
        assert site.process.wait(timeout=120) == 1
        frames, log = len(site.results("gate")), site.log()
    assert f"\ngate: {frames} frames in " in log
    assert re.search(r"\n  dropped \d+ frames? at the source\n", log)
    waiting = int(re.search(r"with (\d+) messages not written; they wait", log)[1])
    assert re.search(rf"\n  dropped {frames - waiting} frames? at the output json-2\n", log)
    assert re.search(r"\n  the output json-2 failed: .*full.jsonl.*\n  wrote out/gate.jsonl\n$", log)


@pytest.mark.parametrize("address", [camera(), "rtsp://camera.example/", "${UNSET}", {"push": "live"}])
def test_a_clip_in_a_cameras_place_deletes_nothing(ocellus, clips, address):
    steps = [{"publish": {"file-path": "step.jsonl", "add-empty-results": True}}]
    outputs = [
        EVERY_FRAME,
        {
            "json": {
                "path": "turning.jsonl",
                "add-empty-results": True,
                "rotate-size": 0.001,
                "rotate-keep": 1,
            }
        },
        {"video": "gate.mp4"},
        {"video": {"path": "parts/gate.mp4", "segment": 1, "keep": 1}},
    ]
    run = ["run", "site.yaml", f"--source=gate={clips}/square.avi"]
    ocellus.write("site.yaml", site_text({"gate": address}, steps, outputs))
    ocellus(*run)
    before = {
        file: file.read_bytes() for file in ocellus.folder.rglob("*") if file.suffix in (".mp4", ".jsonl")
    }
    assert len(before) >= 6
    ocellus(*run)
    assert all(file.read_bytes().startswith(contents) for file, contents in before.items())
    assert len(ocellus.lines("step.jsonl")) == len(ocellus.lines("out/gate.jsonl")) == 80
    assert len(ocellus.frames("gate-00001.mp4")) == 40


def test_a_clip_in_a_cameras_place_replaces_no_snapshot(ocellus, clips):
    room = {"zones": {"areas": {"room": [[0, 0], [1, 0], [1, 1], [0, 1]]}}}
    steps = [{"detect": {"model": "motion"}}, "track", room]
    ocellus.write("site.yaml", site_text({"gate": camera()}, steps, [{"snapshot": "shots/{frame}.jpg"}]))
    earlier = [ocellus.write(f"shots/{frame:06}.jpg", "from the camera") for frame in range(40)]
    ocellus("run", "site.yaml", f"--source=gate={clips}/square.avi")
    assert {(ocellus.folder / name).read_bytes() for name in earlier} == {b"from the camera"}
    assert list(ocellus.folder.glob("shots/*-2.jpg"))


@pytest.mark.parametrize(
    "output", [EVERY_FRAME, *({"video": f"out/gate.{kind}"} for kind in ("mp4", "mov", "mkv"))]
)
def test_a_clip_keeps_the_results_of_a_camera_that_the_file_no_longer_names(ocellus, clips, output):
    brief = {"gst": "videotestsrc is-live=true num-buffers=10"}
    ocellus("run", ocellus.write("site.yaml", site_text({"gate": brief}, [], [output])))
    [written] = ocellus.folder.glob("out/*")
    before = written.read_bytes()
    ocellus("run", ocellus.write("site.yaml", site_text({"gate": f"{clips}/square.avi"}, [], [output])))
    assert written.read_bytes().startswith(before)


def test_a_clip_in_a_clips_place_replaces_its_results(ocellus, clips):
    ocellus.write("site.yaml", site_text({"gate": "gate.mp4"}))
    for _ in range(2):
        ocellus("run", "site.yaml", f"--source=gate={clips}/square.avi")
    assert len(ocellus.lines("out/gate.jsonl")) == 40
