"""The commands that take a model: infer, bench, inspect and models."""

import hashlib
import http.server
import json
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from onnx import TensorProto, helper
from PIL import Image


def model_bytes(op="Sub", shape=("n", 3)):
    """y = a - b, and z = -a."""
    a, b, y, z = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "abyz")
    nodes = [helper.make_node(op, ["a", "b"], ["y"], name="first"), helper.make_node("Neg", ["a"], ["z"])]
    graph = helper.make_graph(nodes, "g", [a, b], [y, z])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()


@pytest.fixture
def model(ocellus):
    np.save(ocellus.folder / "a.npy", np.array([[5, 7, 9]], np.int64))
    np.save(ocellus.folder / "b=.npy", np.array([[0.5, 1, 2]], np.float64))
    np.save(ocellus.folder / "short.npy", np.zeros((1, 2), np.float32))
    return ocellus.write("m.onnx", model_bytes())


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
def test_infer_converts_inputs_and_numbers_outputs(ocellus, model, device):
    ocellus(
        "infer", model, "--device", device, "--input", "b=b=.npy", "--input", "a=a.npy", "--output-dir", "o"
    )
    y, z = (np.load(ocellus.folder / f"o/{index}.npy") for index in range(2))
    assert y.dtype == np.float32
    assert y.tolist() == [[4.5, 6, 7]]
    assert z.tolist() == [[-5, -7, -9]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("infer m.onnx --input a=a.npy --output-dir o", "--input b=FILE.npy is missing"),
        ("infer m.onnx --input c=a.npy --output-dir o", "no input 'c'"),
        ("infer m.onnx --input a=short.npy --output-dir o", "short.npy: expected the shape {?,3}"),
        ("infer m.onnx --input a=gone.npy --output-dir o", "gone.npy"),
        ("infer m.onnx", "--output-dir is required"),
        ("bench m.onnx --streams 0", "expected a positive number, found '0'"),
        ("bench m.onnx --device TPU", "TPU"),
        ("bench cut.onnx", "cut.onnx"),
        ("bench strange.onnx", "Strange"),
        ("bench free.onnx", "--shape"),
        ("inspect gone.onnx", "gone.onnx"),
        ("inspect yolox", "yolox-nano"),
        ("inspcet m.onnx", "did you mean 'inspect'?"),
        ("models pul yunet", "did you mean 'pull'?"),
        ("models pull m.onnx", "expected a zoo name"),
        ("run p.yaml --source rtsp://127.0.0.1/a?b=c", "expected NAME=URI"),
        ("run gone.yaml", "gone.yaml"),
    ],
)
def test_a_usage_error_has_status_2(ocellus, model, call, words):
    ocellus.write("cut.onnx", model_bytes()[:40])
    ocellus.write("strange.onnx", model_bytes(op="Strange"))
    ocellus.write("free.onnx", model_bytes(shape=(1, "w")))
    result = ocellus(*call.split(), status=2)
    assert words in result.stderr
    assert result.stdout == ""


def test_bench_reports_times_and_reference_steps(ocellus, model):
    call = [
        "bench",
        model,
        "--seconds",
        0.05,
        "--streams",
        2,
        "--batch",
        4,
        "--device",
        "REFERENCE",
        "--profile",
    ]
    result = json.loads(ocellus(*call, "--json").stdout)
    assert 0 < result["latency_ms"]["min"] <= result["latency_ms"]["median"] <= result["latency_ms"]["p99"]
    assert result["fps"] > 0
    assert result["load_ms"] > 0
    assert [step["kernel"] for step in result["profile"]] == ["reference", "reference"]
    assert "2 of 2 steps fall back to the reference" in ocellus(*call).stdout


def bench_ranges(ocellus, *arguments):
    return json.loads(ocellus("bench", *arguments, "--seconds", 0.001, "--json").stdout)["input_ranges"]


def test_bench_feeds_files_and_else_noise(ocellus, model):
    ranges = bench_ranges(ocellus, model, "--input", "a=a.npy")
    assert ranges["a"] == [5, 9]
    assert 0 <= ranges["b"][0] < ranges["b"][1] <= 1
    assert "{1,2}" in ocellus("bench", model, "--input", "a=short.npy", status=2).stderr
    assert "only a .npy" in ocellus("bench", model, "--input", "a=a.png", status=2).stderr


def test_bench_feeds_pixels_as_the_model_takes_them(ocellus):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 3, "h", "w"]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "g", [x], [y])
    ocellus.write(
        "m.onnx", helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()
    )
    card = ocellus.write("m.yaml", "model: m.onnx\ninput: {color: RGB, resize: stretch, mean: 55, scale: 2}")
    assert bench_ranges(ocellus, card, "--shape", "1,3,64,64")["x"] == pytest.approx([-27.5, 100], abs=0.1)
    Image.new("RGB", (50, 30), (255, 55, 35)).save(ocellus.folder / "a.png")
    for options in ([], ["--batch", 3], ["--shape", "1,3,8,8"]):
        assert bench_ranges(ocellus, card, "--input", "a.png", *options)["x"] == pytest.approx([-10, 100])


def test_inspect_shows_ports_and_unresolved_settings(ocellus, model):
    result = json.loads(ocellus("inspect", model, "--json").stdout)
    assert result["inputs"] == [{"name": name, "type": "f32", "shape": [-1, 3]} for name in "ab"]
    assert sum(result["ops"].values()) == 2
    assert result["problems"]
    assert "f32{?,3}" in ocellus("inspect", model).stdout


def test_inspect_shows_state_and_where_settings_come_from(ocellus):
    result = json.loads(ocellus("inspect", "motion", "--json").stdout)
    assert result["state"]
    assert result["settings"]["decoder.type"]["origin"]
    assert result["problems"] == []


def test_devices_and_the_zoo_are_listed(ocellus):
    assert {"CPU", "REFERENCE"} <= set(ocellus("devices").stdout.split())
    rows = ocellus("models", "list", env={"OCELLUS_MODEL_PATH": ""}).stdout.splitlines()
    assert any(row.startswith("motion") and "built in" in row for row in rows)
    assert any(row.startswith("yolox-nano") and "not pulled" in row and "Apache-2.0" in row for row in rows)


class Files(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = model_bytes()
        self.send_response({"/moved": 302, "/gone": 404}.get(self.path, 200))
        self.send_header("Location", "/whole")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(
            {"/cut": body[:20], "/stalled": body[:20], "/other": body[::-1]}.get(self.path, body)
        )
        if self.path == "/stalled":
            self.server.stalled.set()
            self.rfile.read()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.requests = []
        server.stalled = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


ONLINE = {"OCELLUS_OFFLINE": "", "no_proxy": "127.0.0.1"}


def card(ocellus, server, path):
    url = f"http://127.0.0.1:{server.server_port}{path}"
    digest = hashlib.sha256(model_bytes()).hexdigest()
    return ocellus.write(
        "card.yaml", f"version: 1\nmodel: net.onnx\ndownload: {{url: '{url}', sha256: '{digest}'}}"
    )


def cached(ocellus):
    return list((ocellus.folder / "cache/ocellus").glob("*"))


def test_pull_follows_a_redirection_and_downloads_once(ocellus, server):
    for _ in range(2):
        printed = ocellus("models", "pull", card(ocellus, server, "/moved"), env=ONLINE).stdout
        [file] = cached(ocellus)
        assert printed == f"{file}\n"
        assert file.read_bytes() == model_bytes()
    assert server.requests == ["/moved", "/whole"]


def test_other_commands_download_what_they_need(ocellus, server):
    assert "net.onnx" in ocellus("inspect", card(ocellus, server, "/whole"), env=ONLINE).stdout


@pytest.mark.parametrize(
    ("path", "words"), [("/gone", "404"), ("/cut", "bytes"), ("/other", "expected the SHA-256")]
)
def test_a_failed_download_leaves_nothing(ocellus, server, path, words):
    errors = ocellus("models", "pull", card(ocellus, server, path), env=ONLINE, status=1).stderr
    assert f"{server.server_port}{path}: " in errors
    assert words in errors
    assert cached(ocellus) == []


def test_an_interrupted_download_leaves_nothing(ocellus, server):
    with ocellus.start("models", "pull", card(ocellus, server, "/stalled"), env=ONLINE) as process:
        assert server.stalled.wait(120)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[1]
    assert cached(ocellus) == []


def card_of_two_files(ocellus, server, weights):
    address = f"http://user:secret@127.0.0.1:{server.server_port}"
    digest = hashlib.sha256(model_bytes()).hexdigest()
    files = [
        {"url": f"{address}{weights}", "sha256": digest, "file": "net.bin"},
        {"url": f"{address}/files/net.onnx?token=secret", "sha256": digest},
    ]
    return ocellus.write("card.yaml", json.dumps({"model": "net.onnx", "download": files}))


def test_pull_fetches_a_list_of_files_and_then_only_what_is_missing(ocellus, server):
    card = card_of_two_files(ocellus, server, "/whole")
    assert ocellus("models", "pull", card, env=ONLINE).stdout.endswith("cache/ocellus/net.onnx\n")
    assert sorted(file.name for file in cached(ocellus)) == ["net.bin", "net.onnx"]
    (ocellus.folder / "cache/ocellus/net.bin").unlink()
    ocellus("models", "pull", card, env=ONLINE)
    assert server.requests == ["/whole", "/files/net.onnx?token=secret", "/whole"]
    ocellus.write("cache/ocellus/net.bin", "damaged")
    assert "net.bin: expected the SHA-256" in ocellus("models", "pull", card, env=ONLINE, status=2).stderr


def test_a_model_is_not_kept_without_its_weights(ocellus, server):
    errors = ocellus(
        "models", "pull", card_of_two_files(ocellus, server, "/gone"), env=ONLINE, status=1
    ).stderr
    assert "404" in errors
    assert "secret" not in errors
    assert cached(ocellus) == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([{"file": "net.onnx"}, {"file": "../net.bin"}], "a file name with no folder"),
        ([{"file": "net.onnx"}, {"url": "http://127.0.0.1/.."}], "a file name with no folder"),
        ([{"file": "net.onnx"}, {"file": "net.onnx"}], "downloaded twice"),
        ([{"file": "a.onnx"}, {"file": "b.onnx"}], "none of these is the model"),
        ([], "none of these is the model"),
    ],
)
def test_a_bad_list_of_downloads_is_refused(ocellus, files, words):
    download = [{"url": "http://127.0.0.1/a", "sha256": 64 * "a"} | file for file in files]
    card = ocellus.write("card.yaml", json.dumps({"model": "net.onnx", "download": download}))
    assert words in ocellus("models", "pull", card, status=2).stderr


def in_python(ocellus, code):
    pytest.importorskip("ocellus._native")
    return subprocess.Popen(
        [sys.executable, "-c", f"import ocellus\n{code}"],
        cwd=ocellus.folder,
        env=ocellus.environment | ONLINE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_python_downloads_only_when_it_is_asked_to(ocellus, server):
    site = {
        "version": 1,
        "sources": {"a": {"gst": "videotestsrc"}},
        "pipeline": [{"detect": {"model": "card.yaml"}}],
    }
    ocellus.write("site.yaml", json.dumps(site))
    card(ocellus, server, "/whole")
    assert "ocellus models pull" in in_python(ocellus, "next(ocellus.run('site.yaml'))").communicate()[0]
    assert server.requests == []
    pulled = in_python(ocellus, "print(ocellus.pull_model('card.yaml'), ocellus.pull_model('motion'))")
    assert pulled.communicate()[0] == f"{ocellus.folder}/cache/ocellus/net.onnx None\n"


def test_ctrl_c_ends_a_download_in_python(ocellus, server):
    process = in_python(ocellus, f"ocellus.pull_model('{card(ocellus, server, '/stalled')}')")
    assert server.stalled.wait(120)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[0].endswith("KeyboardInterrupt\n")
    assert cached(ocellus) == []


def test_nothing_is_downloaded_offline(ocellus, server):
    assert "OCELLUS_OFFLINE" in ocellus("models", "pull", card(ocellus, server, "/whole"), status=2).stderr
    assert server.requests == []
