"""A webhook's server on loopback."""

import json
import ssl
import threading
import time
from dataclasses import dataclass
from email import policy
from email.message import Message
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    time: float
    status: int = 0

    def parts(self):
        """The type and the bytes of each part of a form, by name."""
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form = BytesParser(policy=policy.HTTP).parsebytes(head + self.body)
        assert form.get_content_type() == "multipart/form-data"
        return {
            part.get_param("name", header="Content-Disposition"): (
                part.get_content_type(),
                part.get_payload(decode=True),
            )
            for part in form.iter_parts()
        }

    def json(self):
        is_form = self.headers.get_content_maintype() == "multipart"
        return json.loads(self.parts()["json"][1] if is_form else self.body)


class Webhook:
    """`answer` is given each request, and returns a status, or a status and headers. `certificate` is the
    path of a PEM file, with its key beside it in a .key file."""

    def __init__(self, answer=lambda _: 200, certificate=None):
        self.answer, self.requests = answer, []
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, self.headers, body, time.monotonic())
                webhook.requests.append(request)
                answer = webhook.answer(request)
                request.status, headers = answer if isinstance(answer, tuple) else (answer, {})
                # Real servers repeat the URL in their errors.
                self.send_response(request.status, self.path)
                for name, value in {**headers, "Content-Length": len(self.path)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(self.path.encode())

            do_POST = do_GET = do_OPTIONS = serve

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.05,)).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def taken(self):
        return [request for request in self.requests if 200 <= request.status < 300]
