"""`ocellus init` and `ocellus check --connect`, against cameras, brokers and webhooks on loopback."""

import json
import os
import re
import shutil
import socket

import pytest
import yaml
from brokers import Kafka, Mosquitto, unused_port
from sites import Camera
from webhooks import Webhook

PASSWORD = "s3cr@t"
LOGIN = "admin:s3cr%40t@"


@pytest.fixture(scope="module")
def camera():
    camera = Camera().start("--password", PASSWORD)
    yield camera
    camera.kill()


def test_init_describes_a_camera_and_keeps_its_password_out(ocellus, camera):
    result = ocellus("init", camera.uri(0, LOGIN), camera.uri(1, LOGIN), "--model", "motion")
    assert "s3cr" not in result.stdout + result.stderr
    assert "CAMERA_2_PASSWORD" in result.stderr
    assert result.stdout.count("# H.264, 160x120, 10 fps, live") == 2
    assert yaml.safe_load(result.stdout)["sources"] == {
        f"camera-{n}": {"uri": camera.uri(n - 1, f"admin:${{CAMERA_{n}_PASSWORD}}@")} for n in (1, 2)
    }
    variables = {"CAMERA_1_PASSWORD": "s3cr%40t", "CAMERA_2_PASSWORD": "s3cr%40t"}
    ocellus("check", ocellus.write("site.yaml", result.stdout), "--connect", env=variables)


def test_the_file_runs_from_any_folder_whatever_its_sources_are_called(ocellus, clips):
    names = [
        'a "b": #c ${HOME} é\\\u2028.mkv',
        "no.mkv",
        "x/no.mkv",
        os.fsdecode(b"caf\xe9.mkv"),
        "day/1.mkv",
    ]
    for name in names:
        shutil.copy(clips / "square.mkv", ocellus.folder / ocellus.write(name, ""))
    text = ocellus("init", *names[:-1], "day/", "--model", "motion").stdout
    assert text.count("# JPEG, 160x120, 10 fps, a recording") == 5
    assert list(yaml.safe_load(text)["sources"]) == ["a-b-c-home", "video-1", "video-2", "caf", "day"]
    ocellus("run", ocellus.write("elsewhere/site.yaml", text))
    results = list((ocellus.folder / "elsewhere/results").iterdir())
    assert len(results) == 5
    assert all(ocellus.lines(path) for path in results)


@pytest.mark.parametrize("is_live", [False, True])
def test_the_suggestions_work_together(ocellus, clips, camera, is_live):
    text = ocellus(
        "init", camera.uri(0, LOGIN) if is_live else clips / "square.mkv", "--model", "motion"
    ).stdout
    everything = re.sub(r"(?m)^  # (?=- |  )", "  ", text)
    site = yaml.safe_load(everything)
    kinds = {
        item if isinstance(item, str) else next(iter(item)) for item in site["pipeline"] + site["outputs"]
    }
    assert kinds >= {"zones", "alerts", "store", "record", "clip", "snapshot", "webhook"}
    assert ("during:" in everything) == is_live
    variables = {"WEBHOOK_URL": "http://127.0.0.1:1/", "CAMERA_1_PASSWORD": "a"}
    ocellus("check", ocellus.write("site.yaml", everything), env=variables)


def test_init_keeps_a_source_that_does_not_answer(ocellus):
    uri = f"http://127.0.0.1:{unused_port()}/video?user=a&password=s3cret&size=1"
    result = ocellus("init", uri, "--model", "motion", status=1)
    assert "s3cret" not in result.stdout + result.stderr
    assert "camera-1: " in result.stderr
    assert yaml.safe_load(result.stdout)["sources"]["camera-1"] == {
        "uri": uri.replace("s3cret", "${CAMERA_1_PASSWORD}")
    }


def connect(ocellus, sources, outputs, *arguments, status):
    site = {"sources": sources, "pipeline": [], "outputs": outputs}
    config = ocellus.write("site.yaml", json.dumps(site))
    result = ocellus("check", config, "--connect", *arguments, status=status, env={"no_proxy": "*"})
    assert "s3cr" not in result.stdout + result.stderr
    return result.stdout.splitlines()[1:]


def test_check_connects_to_everything_and_sends_nothing(ocellus, camera):
    with Mosquitto(ocellus.folder) as broker, Kafka() as kafka, Webhook(lambda _: 405) as hook:
        outputs = [
            {"json": "out.jsonl"},
            {"mqtt": f"127.0.0.1:{broker.port}"},
            {"kafka": f"127.0.0.1:{kafka.port}"},
            {"webhook": hook.url + "/s3cret"},
            {"record": "{stream}/{time}.mp4"},
        ]
        sources = {
            "a": {"uri": camera.uri(0, LOGIN), "record-uri": camera.uri(1, LOGIN)},
            "b": camera.uri(2, LOGIN),
        }
        lines = connect(ocellus, sources, outputs, status=0)
        assert broker.received() == []
        assert broker.retained() == {}
    assert [line.split(": ")[0] for line in lines] == [
        "ok     source a",
        "ok     source a, record-uri",
        "ok     source b",
        f"ok     output mqtt at 127.0.0.1:{broker.port}",
        f"ok     output kafka at 127.0.0.1:{kafka.port}",
        f"ok     output webhook at {hook.url}",
    ]
    assert all(line.endswith("H.264, 160x120, 10 fps, live") for line in lines[:3])
    assert [(request.method, request.body) for request in hook.requests] == [("OPTIONS", b"")]
    assert not (ocellus.folder / "out.jsonl").exists()


def test_check_says_why_each_connection_failed(ocellus, camera):
    with (
        Mosquitto(ocellus.folder, "allow_anonymous false") as broker,
        Webhook(lambda _: 401) as hook,
        socket.create_server(("127.0.0.1", 0)) as silent,
    ):
        nothing = f"127.0.0.1:{silent.getsockname()[1]}"
        sources = {"a": camera.uri(0, "admin:s3cr@"), "b": f"rtsp://{nothing}/", "c": "missing.mp4"}
        outputs = [
            {"mqtt": f"127.0.0.1:{broker.port}"},
            {"mqtt": nothing},
            {"webhook": hook.url + "/s3cret"},
            {"webhook": f"http://{nothing}/"},
        ]
        lines = connect(ocellus, sources, outputs, "--timeout", 3, status=1)
    silence = "no answer within 3 s"
    causes = ["authori", silence, "no such file", "not authori", silence, "http 401", silence]
    for line, cause in zip(lines, causes, strict=True):
        assert line.startswith("FAILED")
        assert cause in line.lower()
