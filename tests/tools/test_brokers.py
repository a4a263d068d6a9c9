"""Publishing to a real Mosquitto, and to librdkafka's mock of a Kafka cluster."""

import ctypes
import json
import re
import shutil
import signal
import socket
import ssl
import struct
import threading
from contextlib import suppress

import pytest
from brokers import Kafka, Mosquitto, eventually, make_certificate, serving
from commands import output_of

PASSWORD = 'hunter2 "x"@y'
SMALL = "video/x-raw,format=GRAY8,width=64,height=48,framerate=50/1"
RECORDING = {"gst": f"videotestsrc num-buffers=20 ! {SMALL}"}
CAMERA = {"gst": f"videotestsrc is-live=true ! {SMALL}"}


def site(ocellus, method, port, sources=None, **settings):
    """Writes a pipeline that publishes every frame, and then logs it to seen.jsonl to show progress."""
    publish = {
        "method": method,
        "address": f"127.0.0.1:{port}",
        "add-empty-results": True,
        "drain-timeout": 60,
    }
    publish |= {key.replace("_", "-"): value for key, value in settings.items()}
    config = {
        "sources": sources or {"gate": RECORDING},
        "state": "state",
        "pipeline": [{"publish": publish}],
        "outputs": [{"json": {"path": "seen.jsonl", "add-empty-results": True}}],
    }
    return ocellus.write("site.yaml", json.dumps(config, ensure_ascii=False))


class BackgroundRun:
    def __init__(self, ocellus, config):
        self.folder = ocellus.folder
        (self.folder / "seen.jsonl").touch()
        with (self.folder / "log").open("w") as log:
            self.process = ocellus.start("run", config, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def log(self):
        return (self.folder / "log").read_text()

    def frames(self):
        return (self.folder / "seen.jsonl").read_text().count("\n")

    def await_frames(self, count):
        goal = self.frames() + count
        eventually(lambda: self.frames() >= goal)

    def finish(self):
        self.process.terminate()
        assert self.process.wait(120) == 0, self.log()


def frames_of(messages):
    """Returns frame numbers without repeats: a message in flight when a connection breaks may come twice."""
    return list(dict.fromkeys(message["frame"] for _, message in messages))


def connection_failure_log(ocellus, method, port, **settings):
    with BackgroundRun(ocellus, site(ocellus, method, port, {"gate": CAMERA}, **settings)) as run:
        eventually(lambda: "trying again" in run.log())
    shutil.rmtree(ocellus.folder / "state", ignore_errors=True)
    assert "hunter2" not in run.log()
    return run.log()


@pytest.fixture(params=["mqtt", "kafka"])
def method(request):
    return request.param


@pytest.fixture
def broker(method, tmp_path):
    with Mosquitto(tmp_path) if method == "mqtt" else Kafka() as server:
        yield server


def test_each_stream_arrives_whole_and_in_order(ocellus, method, broker):
    ocellus("run", site(ocellus, method, broker.port, {"gate": RECORDING, "門 #1+": RECORDING}))
    messages, written = broker.received(), ocellus.lines("seen.jsonl")
    keys = {"mqtt": ["ocellus/gate", "ocellus/門 _1_"], "kafka": ["gate", "門 #1+"]}[method]
    for stream, stream_key in zip(["gate", "門 #1+"], keys, strict=True):
        expected = [line for line in written if line["stream"] == stream]
        assert len(expected) == 20
        assert [message for key, message in messages if key == stream_key] == expected


def test_a_broker_outage_does_not_stall_video_and_the_backlog_arrives_in_order(ocellus, method, broker):
    broker.stop()
    with BackgroundRun(ocellus, site(ocellus, method, broker.port, {"gate": CAMERA})) as run:
        for outage in (1, 2):
            eventually(lambda outage=outage: run.log().count("trying again") >= outage)
            run.await_frames(25)
            broker.start()
            eventually(lambda outage=outage: run.log().count("delivering again") >= outage)
            if outage == 1:
                broker.stop()
        run.finish()
    assert frames_of(broker.received()) == list(range(run.frames()))
    assert ": lost " not in run.log()


def test_a_full_backlog_loses_the_oldest_and_counts_them(ocellus, method, broker):
    broker.stop()
    with BackgroundRun(
        ocellus, site(ocellus, method, broker.port, {"gate": CAMERA}, backlog_size=0.01)
    ) as run:
        eventually(lambda: "the backlog is full" in run.log())
        run.await_frames(10)
        broker.start()
        run.finish()
    lost = sum(map(int, re.findall(r"lost (\d+) message", run.log())))
    frames = frames_of(broker.received())
    assert frames == sorted(frames)
    assert frames[0] >= 10
    assert (frames[-1], len(frames)) == (run.frames() - 1, run.frames() - lost)


def test_the_backlog_survives_a_source_restart(ocellus, tmp_path):
    with Mosquitto(tmp_path) as broker:
        broker.stop()
        with BackgroundRun(
            ocellus, site(ocellus, "mqtt", broker.port, {"gate": CAMERA}, drain_timeout=0.1)
        ) as run:
            run.await_frames(10)
            site(ocellus, "mqtt", broker.port, {"gate": CAMERA}, topic="later")
            run.process.send_signal(signal.SIGHUP)
            eventually(lambda: "not delivered" in run.log())
            run.await_frames(10)
            broker.start()
            run.finish()
        messages = broker.received()
    assert list(dict.fromkeys(topic for topic, _ in messages)) == ["ocellus/gate", "later"]
    assert [message for _, message in messages] == ocellus.lines("seen.jsonl")


def test_a_frozen_broker_does_not_stall_video(ocellus, tmp_path):
    with (
        Mosquitto(tmp_path) as broker,
        BackgroundRun(ocellus, site(ocellus, "mqtt", broker.port, {"a": CAMERA})) as run,
    ):
        run.await_frames(5)
        broker.process.send_signal(signal.SIGSTOP)
        try:
            run.await_frames(50)
        finally:
            broker.process.send_signal(signal.SIGCONT)
        run.finish()
        assert frames_of(broker.received()) == list(range(run.frames()))


def test_a_run_that_ends_with_messages_undelivered_fails(ocellus, method, broker):
    broker.stop()
    errors = ocellus("run", site(ocellus, method, broker.port, drain_timeout=0.2), status=1).stderr
    assert (
        f"{method}://127.0.0.1:{broker.port}: the stream has ended with 20 messages not delivered" in errors
    )


def test_mqtt_with_tls_and_credentials(ocellus, tmp_path):
    for name in ("broker", "client", "stranger"):
        make_certificate(tmp_path, name)
    output_of("mosquitto_passwd", "-c", "-b", tmp_path / "users", "camera", PASSWORD)
    listener = (
        f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key\ncafile {tmp_path}/client.pem\n"
        f"require_certificate true\npassword_file {tmp_path}/users"
    )
    right = {"username": "camera", "password": PASSWORD, "ca_file": "broker.pem"}
    right |= {"cert_file": "client.pem", "key_file": "client.key"}
    with Mosquitto(tmp_path, listener) as broker:
        for wrong, cause in [
            ({"password": "hunter2"}, "refuses the client: Not authorized"),
            ({"ca_file": "stranger.pem"}, "certificate verify failed"),
            ({"ca_file": ""}, "certificate verify failed"),
            ({"cert_file": "stranger.pem"}, "Unable to load client key"),
        ]:
            assert cause in connection_failure_log(ocellus, "mqtt", broker.port, **(right | wrong))
        config = site(ocellus, "mqtt", broker.port, topic="site/{stream}/frames", **right)
        assert "hunter2" not in ocellus("run", config).stderr
        assert "hunter2" not in ocellus("run", config, "--print-launch").stdout
        messages = broker.received()
    assert {topic for topic, _ in messages} == {"site/gate/frames"}
    assert frames_of(messages) == list(range(20))
    assert "Connection refused" in connection_failure_log(ocellus, "mqtt", broker.port, **right)


def test_mqtt_rejects_a_certificate_for_another_host(ocellus, tmp_path):
    make_certificate(tmp_path, "other", host="127.0.0.2")
    listener = f"certfile {tmp_path}/other.pem\nkeyfile {tmp_path}/other.key\nallow_anonymous true"
    with Mosquitto(tmp_path, listener) as broker:
        assert "host name verification failed" in connection_failure_log(
            ocellus, "mqtt", broker.port, ca_file="other.pem"
        )


def test_mqtt_counts_what_the_broker_forbids_as_lost(ocellus, tmp_path):
    ocellus.write("acl", "topic write ocellus/gate\n")
    with Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl") as broker:
        errors = ocellus(
            "run", site(ocellus, "mqtt", broker.port, {"gate": RECORDING, "yard": RECORDING})
        ).stderr
        messages = broker.received()
    assert {topic for topic, _ in messages} == {"ocellus/gate"}
    assert frames_of(messages) == list(range(20))
    assert "(20 in all): refused for the topic 'ocellus/yard': Not authorized" in errors


def test_mqtt_finds_the_address_of_a_name_and_verifies_that_name(ocellus, tmp_path):
    """`localhost` stands for ::1 and 127.0.0.1, and the broker listens only on the second."""
    make_certificate(tmp_path, "stranger", host="localhost")
    for host, is_right in [("localhost", True), ("other.example", False), ("127.0.0.1", False)]:
        make_certificate(tmp_path, "broker", host=host)
        listener = (
            f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key\nallow_anonymous true\n"
            f"cafile {tmp_path}/stranger.pem\nrequire_certificate true"
        )
        with Mosquitto(tmp_path, listener) as broker:
            settings = {"address": f"localhost:{broker.port}", "ca_file": "broker.pem"}
            settings |= {"cert_file": "stranger.pem", "key_file": "stranger.key"}
            if is_right:
                ocellus("run", site(ocellus, "mqtt", 0, **settings))
                assert frames_of(broker.received()) == list(range(20))
                settings["ca_file"] = "stranger.pem"
            log = connection_failure_log(ocellus, "mqtt", 0, **settings)
            assert ("self-signed certificate" if is_right else "hostname mismatch") in log


def test_mqtt_asks_for_the_certificate_of_the_brokers_name(ocellus):
    names = set()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.sni_callback = lambda _connection, name, _context: names.add(name)
    with serving(lambda connection: tls.wrap_socket(connection, server_side=True)) as port:
        connection_failure_log(ocellus, "mqtt", 0, address=f"localhost:{port}", tls=True)
    assert names == {"localhost"}


def test_mqtt_falls_back_to_version_3(ocellus, tmp_path):
    def relay(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    def old_broker(client):
        hello = client.recv(65536)
        if b"MQTT\x05" in hello:
            return client.sendall(bytes([0x20, 2, 0, 1]))  # CONNACK: unacceptable protocol version
        with socket.create_connection(("127.0.0.1", broker.port)) as real:
            real.sendall(hello)
            threading.Thread(target=relay, args=(real, client), daemon=True).start()
            relay(client, real)

    with Mosquitto(tmp_path) as broker, serving(old_broker) as port:
        ocellus("run", site(ocellus, "mqtt", port))
        assert frames_of(broker.received()) == list(range(20))


def secure_kafka_proxy(connection, cluster, tls):
    """Proxies one connection to the mock cluster, adding the TLS and SASL/PLAIN that the mock lacks."""
    sasl_handshake, api_versions, metadata = 17, 18, 3

    def read(stream):
        return stream.read(struct.unpack(">i", stream.read(4))[0])

    def write(stream, data):
        stream.write(struct.pack(">i", len(data)) + data)
        stream.flush()

    def encoded_address(port):
        return b"127.0.0.1" + struct.pack(">i", port)

    own_port, signed_in = connection.getsockname()[1], False
    with (
        tls.wrap_socket(connection, server_side=True) as secure,
        socket.create_connection(("127.0.0.1", cluster.port)) as plain,
    ):
        client, broker = secure.makefile("rwb"), plain.makefile("rwb")
        while request := read(client):
            api, version = struct.unpack(">hh", request[:4])
            if api == sasl_handshake:
                write(client, request[4:8] + struct.pack(">hih", 0, 1, 5) + b"PLAIN")
                signed_in = read(client) == f"\0camera\0{PASSWORD}".encode()
                answer = b""
            else:
                write(broker, request)
                answer = read(broker)
            if api == api_versions and version == 0:
                offered = struct.pack(">ihhh", struct.unpack(">i", answer[6:10])[0] + 1, sasl_handshake, 0, 0)
                answer = answer[:6] + offered + answer[10:]
            elif api != api_versions and not signed_in:
                return
            write(
                client,
                answer.replace(encoded_address(cluster.port), encoded_address(own_port))
                if api == metadata
                else answer,
            )


def test_kafka_with_tls_and_credentials(ocellus, tmp_path):
    for name in ("broker", "client", "stranger"):
        make_certificate(tmp_path, name)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "client.pem")
    tls.load_cert_chain(tmp_path / "broker.pem", tmp_path / "broker.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    right = {"username": "camera", "password": PASSWORD, "ca_file": "broker.pem"}
    right |= {"cert_file": "client.pem", "key_file": "client.key"}
    with Kafka() as cluster, serving(lambda connection: secure_kafka_proxy(connection, cluster, tls)) as port:
        for wrong, cause in [
            ({"password": "hunter2"}, "SASL"),
            ({"ca_file": "stranger.pem"}, "verify failed"),
        ]:
            assert cause in connection_failure_log(ocellus, "kafka", port, **(right | wrong))
        log = connection_failure_log(ocellus, "kafka", port, sasl_mechanism="scram-sha-256", **right)
        is_old = ctypes.CDLL("librdkafka.so.1").rd_kafka_version() < 0x02060100
        assert ("Kafka 4 rejects the SCRAM of versions before 2.6.1" in log) == is_old
        ocellus("run", site(ocellus, "kafka", port, topic="site.{stream}", **right))
        assert frames_of(cluster.received("site.gate")) == list(range(20))


@pytest.mark.parametrize(
    ("method", "settings", "error"),
    [
        ("mqtt", {"address": ""}, "'address' is not set"),
        ("mqtt", {"address": "localhost:port"}, "expected HOST or HOST:PORT, found 'localhost:port'"),
        ("mqtt", {"address": "http://localhost"}, "found http://"),
        ("mqtt", {"address": "me:hunter2@localhost"}, "give those as username and password"),
        ("mqtt", {"topic": "all/#"}, "expected no + or #, found 'all/#'"),
        ("mqtt", {"password": "hunter2"}, "a password needs a username"),
        ("mqtt", {"ca_file": "none.pem"}, "none.pem: cannot be read: No such file"),
        ("mqtt", {"sasl_mechanism": "scram-sha-256"}, "for kafka only"),
        ("kafka", {"address": "localhost,,localhost"}, "found ''"),
        ("kafka", {"topic": "site/{stream}"}, "found 'site/{stream}'"),
        ("kafka", {"cert_file": "site.yaml"}, "cert-file and key-file go together"),
    ],
)
def test_check_names_a_wrong_setting(ocellus, method, settings, error):
    errors = ocellus("check", site(ocellus, method, 1, **settings), status=2).stderr
    assert error in errors
    assert "hunter2" not in errors
