"""A simulated RTSP camera that serves a moving ball at paths /0 to /15, and prints its port once it listens.

It runs on Debian's own Python, which has the GObject bindings.
"""

import argparse

import gi

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import Gio, GLib, Gst, GstRtspServer  # noqa: E402


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", default="0")
    parser.add_argument("--width", type=int, default=160)
    parser.add_argument("--password")
    parser.add_argument("--hang-up", type=int, help="milliseconds after which each client is disconnected")
    parser.add_argument("--frames", type=int, default=-1, help="frames after which each stream ends")
    parser.add_argument("--certificate", help="a PEM file with a certificate and its key, for rtsps")
    parser.add_argument(
        "--play", nargs="+", help="Matroska files NAME-CODEC.mkv to serve as they are, from /0 on"
    )
    options = parser.parse_args()

    Gst.init(None)
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=options.port)
    if options.password or options.certificate:
        token = GstRtspServer.RTSPToken()
        token.set_string("media.factory.role", "viewer")
        auth = GstRtspServer.RTSPAuth()
        if options.password:
            auth.add_basic(GstRtspServer.RTSPAuth.make_basic("admin", options.password), token)
        else:
            auth.set_default_token(token)
        if options.certificate:
            auth.set_tls_certificate(Gio.TlsCertificate.new_from_file(options.certificate))
        server.set_auth(auth)
    for path in range(16):
        factory = GstRtspServer.RTSPMediaFactory()
        factory.set_launch(
            f"( videotestsrc is-live=true pattern=ball num-buffers={options.frames}"
            f" ! video/x-raw,format=I420,width={options.width},height=120,framerate=10/1"
            " ! x264enc speed-preset=ultrafast tune=zerolatency threads=1 key-int-max=10"
            " ! rtph264pay name=pay0 config-interval=-1 )"
        )
        if options.play and path < len(options.play):
            # The parameter sets of H.264 and H.265 are only in the SDP.
            codec = options.play[path].removesuffix(".mkv").rpartition("-")[2]
            factory.set_launch(
                f'( filesrc location="{options.play[path]}" ! matroskademux ! rtp{codec}pay name=pay0 )'
            )
        if server.get_auth():
            rights = GstRtspServer.RTSPPermissions()
            for right in ("access", "construct"):
                rights.add_permission_for_role("viewer", f"media.factory.{right}", True)
            factory.set_permissions(rights)
        server.get_mount_points().add_factory(f"/{path}", factory)
    if options.hang_up:

        def hang_up_soon(client, _):
            GLib.timeout_add(options.hang_up, client.close)

        server.connect("client-connected", lambda _, client: client.connect("play-request", hang_up_soon))
    if server.attach(None) == 0:
        raise SystemExit(f"cannot listen on port {options.port}")
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


main()
