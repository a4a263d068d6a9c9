"""Message brokers on loopback, with third-party clients to read them, and small network helpers."""

import ctypes
import getpass
import json
import os
import shutil
import socket
import socketserver
import struct
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

from commands import output_of


def eventually(condition, seconds=120):
    """Polls until `condition` returns a true value, and returns that value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out waiting for the condition"
        time.sleep(0.05)
    return value


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(on_connection):
    """Runs a TCP server that calls `on_connection` for each connection, and yields its port."""

    def handle(connection, *_):
        with suppress(OSError, struct.error):
            on_connection(connection)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def make_certificate(folder, name, host="127.0.0.1"):
    """Creates a self-signed certificate NAME.pem and its key NAME.key."""
    kind = "IP" if host[0].isdigit() else "DNS"
    output_of(
        *(
            "openssl",
            "req",
            "-x509",
            "-nodes",
            "-days",
            2,
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
        ),
        *("-subj", f"/CN={name}", "-addext", f"subjectAltName={kind}:{host}"),
        *("-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"),
    )


class Mosquitto:
    """A broker that keeps messages for received(), across restarts. `settings` configure `port`."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.folder, self.process = folder, None
        self.port = self.reader_port = unused_port()
        while self.reader_port == self.port:
            self.reader_port = unused_port()
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\nmax_queued_messages 0\n"
            f"persistence true\npersistence_location {folder}/\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
            f"listener {self.reader_port} 127.0.0.1\nallow_anonymous true\n"
        )

    def __enter__(self):
        self.start()
        output_of(*self.reader(), "-E", timeout=120)
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        with (self.folder / "mosquitto.log").open("a") as log:
            self.process = subprocess.Popen([program, "-c", self.folder / "mosquitto.conf"], stderr=log)
        eventually(lambda: listens(self.reader_port))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def client(self, program):
        return [program, "-h", "127.0.0.1", "-p", str(self.reader_port), "-q", "1"]

    def reader(self):
        return [*self.client("mosquitto_sub"), "-i", "reader", "-c", "-t", "#", "-F", r"%t\t%p"]

    @contextmanager
    def following(self):
        """Yields a function that returns the JSON of every message so far."""
        path = self.folder / "followed.jsonl"
        command = [*self.reader(), "-T", "ocellus-status/#"]
        with path.open("w") as file, subprocess.Popen(command, stdout=file) as reader:
            try:
                yield lambda: [json.loads(line.split("\t")[1]) for line in path.read_text().split("\n")[:-1]]
            finally:
                reader.kill()

    def received(self):
        """The topic and the JSON of each message since the last call."""
        output_of(*self.client("mosquitto_pub"), "-t", "end", "-m", "0", timeout=120)
        messages = []
        with subprocess.Popen([*self.reader(), "-W", "120"], stdout=subprocess.PIPE) as reader:
            for line in iter(reader.stdout.readline, b"end\t0\n"):
                topic, text = line.decode().split("\t")
                if not topic.startswith("ocellus-status/"):
                    messages.append((topic, json.loads(text)))
            reader.terminate()
            try:
                reader.wait(5)
            except subprocess.TimeoutExpired:
                # Its signal handler deadlocks if it interrupts an acknowledgement.
                reader.kill()
        return messages

    def retained(self):
        """What a new subscriber is given, by topic."""
        command = [*self.client("mosquitto_sub"), "-t", "#", "-F", r"%t\t%p", "--retained-only", "-W", "1"]
        text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        return dict(line.split("\t") for line in text.splitlines())


class ScriptedMqtt:
    """An MQTT 5 server for one publisher. `answer` gives the reason code for the nth result, from 0."""

    def __init__(self, answer):
        self.answer, self.taken, self.count = answer, [], 0
        self.server = serving(self.serve)

    def __enter__(self):
        self.port = self.server.__enter__()
        return self

    def __exit__(self, *error):
        self.server.__exit__(*error)

    def serve(self, connection):
        connect, publish = 1, 3
        stream = connection.makefile("rb")
        while header := stream.read(1):
            digits = stream.read(1)
            while digits[-1] >= 0x80:
                digits += stream.read(1)
            body = stream.read(sum((digit % 0x80) * 0x80**place for place, digit in enumerate(digits)))
            if header[0] // 16 == connect:
                connection.sendall(bytes([0x20, 3, 0, 0, 0]))
            elif header[0] // 16 == publish:
                (topic_length,) = struct.unpack_from(">H", body)
                packet_id, properties_length = struct.unpack_from(">HB", body, 2 + topic_length)
                reason = 0
                if not body[2:].startswith(b"ocellus-status/"):
                    reason = self.answer(self.count)
                    self.count += 1
                    if reason == 0:
                        self.taken.append(json.loads(body[5 + topic_length + properties_length :]))
                connection.sendall(struct.pack(">BBHBB", 0x40, 4, packet_id, reason, 0))


class Kafka:
    """librdkafka's mock cluster with one broker. It implements the real Kafka protocol."""

    def __enter__(self):
        self.library = library = ctypes.CDLL("librdkafka.so.1")
        library.rd_kafka_new.restype = library.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        self.owner = ctypes.c_void_p(library.rd_kafka_new(0, None, None, ctypes.c_size_t(0)))
        self.cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self.owner, 1))
        self.port = int(library.rd_kafka_mock_cluster_bootstraps(self.cluster).split(b":")[1])
        return self

    def __exit__(self, *_):
        self.library.rd_kafka_mock_cluster_destroy(self.cluster)
        self.library.rd_kafka_destroy(self.owner)

    def start(self):
        self.library.rd_kafka_mock_broker_set_up(self.cluster, 1)

    def stop(self):
        self.library.rd_kafka_mock_broker_set_down(self.cluster, 1)

    def received(self, topic="ocellus"):
        """The key and the JSON of each message."""
        server = f"127.0.0.1:{self.port}"
        text = output_of("kcat", "-C", "-e", "-q", "-b", server, "-t", topic, "-K", "\t", timeout=120)
        return [(key, json.loads(value)) for key, value in (line.split("\t") for line in text.splitlines())]
