"""Simulated cameras on loopback, and `ocellus run` as a background process."""

import contextlib
import json
import signal
import subprocess
from pathlib import Path

from brokers import eventually, unused_port


def resource_usage(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {
        "threads": int(status["Threads"]),
        "descriptors": len(list(Path(f"/proc/{pid}/fd").iterdir())),
        "megabytes": int(status["RssAnon"].split()[0]) / 1024,
    }


class Camera:
    """An RTSP server in a process of its own, which keeps its port when it is started again."""

    def __init__(self):
        self.port = unused_port()
        self.process = None
        self.options = ()

    def uri(self, path=0, login=""):
        return f"rtsp://{login}127.0.0.1:{self.port}/{path}"

    def start(self, *options):
        self.options = options
        script = Path(__file__).with_name("camera_server.py")
        self.process = subprocess.Popen(
            ["/usr/bin/python3", script, "--port", str(self.port), *options], stdout=subprocess.PIPE
        )
        assert int(self.process.stdout.readline()) == self.port
        return self

    def restart(self):
        self.start(*self.options)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def freeze(self):
        """Suspends the server. Its sockets stay open, and the kernel still accepts connections for it."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Site:
    """`ocellus run site.yaml` in the background."""

    def __init__(self, ocellus, process, log):
        self.ocellus, self.process, self.log_file = ocellus, process, log

    @classmethod
    @contextlib.contextmanager
    def running(cls, ocellus, text, *arguments, env=None):
        log = ocellus.folder / "site.log"
        with log.open("w") as errors:
            config = ocellus.write("site.yaml", text)
            process = ocellus.start("run", config, *arguments, env=env, stdout=errors, stderr=errors)
        try:
            yield cls(ocellus, process, log)
        finally:
            process.kill()
            process.wait()
            print(log.read_text()[-2000:])

    def log(self):
        return self.log_file.read_text()

    def wait_until(self, condition):
        def while_alive():
            assert self.process.poll() is None, "the run has ended"
            return condition()

        return eventually(while_alive)

    def wait_for_log(self, words, times=1):
        self.wait_until(lambda: self.log().count(words) >= times)

    def results(self, name):
        """Returns the complete lines written so far to out/NAME.jsonl."""
        path = self.ocellus.folder / f"out/{name}.jsonl"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def wait_for_more(self, *names, count=5):
        goals = {name: len(self.results(name)) + count for name in names}
        self.wait_until(lambda: all(len(self.results(name)) >= goal for name, goal in goals.items()))

    def reload(self, text, answer="reloaded"):
        before = self.log().count(answer)
        self.ocellus.write("site.yaml", text)
        self.process.send_signal(signal.SIGHUP)
        self.wait_for_log(answer, before + 1)

    def stop(self, status=0):
        self.process.terminate()
        assert self.process.wait(timeout=120) == status
