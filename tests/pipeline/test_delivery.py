"""What a broker has not taken yet is kept, within a bound, whatever happens to the process."""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import datetime

import pytest
from brokers import Kafka, Mosquitto, ScriptedMqtt, eventually, unused_port
from commands import output_of
from sites import Site
from test_output_failures import EVERY_FRAME, fetch, live, metric

RECORDING = {"gst": "videotestsrc num-buffers=200 ! video/x-raw,width=64,height=48"}


def site_file(port, sources=None, kind="mqtt", top=None, **settings):
    output = {"address": f"127.0.0.1:{port}", "add-empty-results": True}
    output |= {key.replace("_", "-"): value for key, value in settings.items()}
    site = {"sources": sources or {"a": live()}, "pipeline": [], "outputs": [EVERY_FRAME, {kind: output}]}
    return json.dumps(site | ({"state": "state"} if top is None else top))


def saved(folder):
    """The messages in a state folder, in order."""
    try:
        with closing(sqlite3.connect(f"file:{folder}/state.db?mode=ro", uri=True)) as database:
            return [json.loads(text) for (text,) in database.execute("SELECT text FROM messages ORDER BY id")]
    except sqlite3.OperationalError:
        return []


def test_a_backlog_outlasts_a_kill_and_a_stop_and_arrives_in_order(ocellus):
    state = ocellus.folder / "state"
    with Mosquitto(ocellus.folder) as broker:
        broker.stop()
        with Site.running(ocellus, site_file(broker.port)) as site:
            site.wait_until(lambda: len(saved(state)) >= 10)
        killed, written = saved(state), site.results("a")
        assert killed == written[: len(killed)]

        with Site.running(ocellus, site_file(broker.port, drain_timeout=0.1)) as site:
            site.wait_for_more("a")
            site.stop()
        assert "for the next run" in site.log()

        broker.start()
        with Site.running(ocellus, site_file(broker.port)) as site:
            site.wait_for_more("a")
            site.stop()
        assert [line for _, line in broker.received()] == killed + site.results("a")[len(written) :]
    assert len({line["run"] for line in site.results("a")}) == 3
    assert saved(state) == []
    with closing(sqlite3.connect(state / "state.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_backlog_is_delivered_while_its_camera_is_down(ocellus):
    with Mosquitto(ocellus.folder) as broker:
        broker.stop()
        with Site.running(ocellus, site_file(broker.port, drain_timeout=0.1)) as site:
            site.wait_for_more("a")
            site.stop()
        broker.start()
        with Site.running(
            ocellus, site_file(broker.port, {"a": f"rtsp://127.0.0.1:{unused_port()}/"})
        ) as site:
            site.wait_until(lambda: saved(ocellus.folder / "state") == [])
        assert [line for _, line in broker.received()] == site.results("a")


def test_shards_share_a_state_folder(ocellus):
    names = ["a", "b", "c", "d"]
    with Mosquitto(ocellus.folder) as broker:
        broker.stop()
        ocellus.write("site.yaml", site_file(broker.port, dict.fromkeys(names, live()), drain_timeout=0.1))

        def run_shards(count, until):
            shards = [ocellus.start("run", "site.yaml", "--shard", f"{i}/{count}") for i in range(count)]
            try:
                eventually(until)
            finally:
                for shard in shards:
                    shard.terminate()
                said = [shard.communicate(timeout=120)[1] for shard in shards]
            assert [shard.returncode for shard in shards] == [0] * count, said

        run_shards(3, lambda: {line["stream"] for line in saved(ocellus.folder / "state")} == set(names))
        broker.start()
        run_shards(2, lambda: saved(ocellus.folder / "state") == [])
        received = broker.received()
    for name in names:
        written = ocellus.lines(f"out/{name}.jsonl")
        assert [line for _, line in received if line["stream"] == name] == written


@pytest.mark.long
def test_a_renamed_cameras_backlog_is_delivered(ocellus):
    with Mosquitto(ocellus.folder) as broker:
        broker.stop()
        with Site.running(ocellus, site_file(broker.port, drain_timeout=0.1)) as site:
            site.wait_for_more("a")
            site.stop()
        broker.start()
        with Site.running(ocellus, site_file(broker.port, {"b": live()})) as site:
            site.wait_until(lambda: saved(ocellus.folder / "state") == [])
        assert [line for _, line in broker.received() if line["stream"] == "a"] == site.results("a")


def test_a_state_folder_that_cannot_be_written_is_reported_and_loses_nothing(ocellus):
    with Mosquitto(ocellus.folder) as broker:
        broker.stop()
        ocellus.write("state/state.db", "This is not a database.\n" * 100)
        with Site.running(ocellus, site_file(broker.port)) as site:
            site.wait_for_log("keeping the backlog in memory")
            shutil.rmtree(ocellus.folder / "state")
            site.wait_for_log("being saved again")
            broker.start()
            site.stop()
        assert [line for _, line in broker.received()] == site.results("a")


@pytest.mark.parametrize("variable", ["STATE_DIRECTORY", "XDG_STATE_HOME"])
def test_the_default_state_folder(ocellus, variable):
    home = ocellus.folder / "home"
    config = ocellus.write("site.yaml", site_file(unused_port(), {"a": RECORDING}, top={}, drain_timeout=0.1))
    errors = ocellus("run", config, status=1, env={variable: str(home)}).stderr
    digest = hashlib.sha256(bytes(ocellus.folder / config)).hexdigest()
    folder = home if variable == "STATE_DIRECTORY" else home / f"ocellus/site-{digest[:12]}"
    assert f"they wait in {folder} for the next run" in errors
    assert saved(folder) == ocellus.lines("out/a.jsonl")


def test_a_newer_database_and_a_file_in_place_of_the_folder_are_refused(ocellus):
    (ocellus.folder / "state").mkdir()
    with closing(sqlite3.connect(ocellus.folder / "state/state.db")) as database:
        database.execute("PRAGMA user_version = 1000")
    config = ocellus.write("site.yaml", site_file(unused_port()))
    assert "was written by a newer Ocellus" in ocellus("run", config, status=2).stderr
    ocellus.write(config, site_file(unused_port(), top={"state": config}))
    assert "state: expected a folder, found the file" in ocellus("check", config, status=2).stderr


def test_a_broker_that_is_down_shows_in_its_outputs_state_and_counts(ocellus):
    port = unused_port()
    state = 'output_state{{stream="a",output="mqtt",state="{}"}}'.format
    with Mosquitto(ocellus.folder) as broker:
        broker.stop()
        text = site_file(broker.port, backlog_size=0.002)
        with Site.running(ocellus, text, "--http", f"127.0.0.1:{port}") as site:
            site.wait_for_log("the backlog is full")
            site.wait_until(lambda: metric(port, state("retrying")) == 1)
            assert fetch(port, "/healthz")[0] == 200
            broker.start()
            site.wait_until(lambda: metric(port, state("running")) == 1)
            site.wait_for_more("a", count=25)
            dropped = metric(port, 'dropped_frames_total{stream="a",where="mqtt"}')
            site.stop()
        assert dropped == len(site.results("a")) - len(broker.received()) > 0


@pytest.mark.parametrize("reason", [0x97, 0x80], ids=["quota exceeded", "unspecified"])
def test_a_recording_waits_for_a_broker_that_refuses_for_a_while(ocellus, reason):
    def answer(count):
        return reason if count % 50 == 49 else 0

    with ScriptedMqtt(answer) as broker:
        text = site_file(broker.port, {"a": RECORDING}, backlog_size=0.002, drain_timeout=60)
        ocellus("run", ocellus.write("site.yaml", text))
    # Messages that are in transit may overtake a refused one.
    assert sorted(line["frame"] for line in broker.taken) == list(range(200))


def test_mqtt_connects_on_a_high_descriptor(ocellus):
    with ScriptedMqtt(lambda _: 0) as broker:
        config = ocellus.write("site.yaml", site_file(broker.port, {"a": RECORDING}, drain_timeout=30))
        occupy = 'ulimit -n 2048; for n in {3..1100}; do eval "exec $n</dev/null"; done; exec "$OCELLUS" "$@"'
        command = ["bash", "-c", occupy, "bash", "run", config]
        subprocess.run(command, cwd=ocellus.folder, env=ocellus.environment, check=True, timeout=300)
    assert broker.taken == ocellus.lines("out/a.jsonl")


def test_a_cameras_lines_and_kafka_records_have_the_capture_time(ocellus):
    start = time.time()
    with Kafka() as kafka:
        kafka.stop()
        with Site.running(ocellus, site_file(kafka.port, kind="kafka", drain_timeout=60)) as site:
            site.wait_until(lambda: saved(ocellus.folder / "state"))
            kafka.start()
            site.stop()
        server = f"127.0.0.1:{kafka.port}"
        stamps = output_of("kcat", "-C", "-e", "-q", "-b", server, "-t", "ocellus", "-f", "%T\n", timeout=120)
    times = [round(datetime.fromisoformat(line["time"]).timestamp() * 1000) for line in site.results("a")]
    assert start * 1000 <= times[0] <= times[-1] <= time.time() * 1000
    assert list(map(int, stamps.split())) == times


def test_a_backlog_in_memory_logs_nothing_once_its_element_is_gone(ocellus):
    """A program may call gst_deinit() next, while the backlog still waits for its broker."""
    publish = f"ocelluspublish method=mqtt address=127.0.0.1:{unused_port()} add-empty-results=true"
    script = f"""
import gi, time
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipeline = Gst.parse_launch("videotestsrc num-buffers=3 ! {publish} drain-timeout=0.1 ! fakesink")
pipeline.set_state(Gst.State.PLAYING)
pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.ERROR)
pipeline.set_state(Gst.State.NULL)
print("stopped", flush=True)
time.sleep(1)
"""
    environment = ocellus.environment | {"GST_DEBUG": "ocellus-pipeline:4"}
    command = ["/usr/bin/python3", "-c", script]
    said = subprocess.check_output(command, env=environment, stderr=subprocess.STDOUT, text=True, timeout=300)
    before, after = said.split("stopped\n")
    assert "connecting to" in before
    assert "connecting to" not in after
    assert after.endswith("lost 3 messages on closing\n")
