"""Serves an H.264 clip at its own frame rate as live cameras at /0 to /199, and prints its port.

usage: rtsp_server.py CLIP

Each camera starts at another key frame and moment, and goes round in a loop. It runs on Debian's own Python,
which has the GObject bindings.
"""

import itertools
import sys
from typing import Any

import gi

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

CAPS = "video/x-h264,stream-format=byte-stream,alignment=au"


def read_frames(clip: str) -> list[Any]:
    pipeline = Gst.parse_launch(
        f"filesrc name=file ! qtdemux ! h264parse config-interval=-1 ! {CAPS} ! appsink name=out sync=false"
    )
    pipeline.get_by_name("file").props.location = clip
    pipeline.set_state(Gst.State.PLAYING)
    frames = []
    while sample := pipeline.get_by_name("out").emit("pull-sample"):
        frames.append(sample.get_buffer())
    pipeline.set_state(Gst.State.NULL)
    return frames


def feed(_factory: Any, media: Any, frames: list[Any], first: int, delay: int) -> None:
    numbers = itertools.count()

    def push(source: Any, _size: int) -> None:
        number = next(numbers)
        frame = frames[(first + number) % len(frames)].copy_deep()
        frame.pts = frame.dts = number * frames[0].duration + (delay if number > 0 else 0)
        source.emit("push-buffer", frame)

    media.get_element().get_by_name("frames").connect("need-data", push)


def main() -> None:
    Gst.init(None)
    frames = read_frames(sys.argv[1])
    keys = [i for i, frame in enumerate(frames) if not frame.has_flags(Gst.BufferFlags.DELTA_UNIT)]
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0", backlog=200)
    for camera in range(200):
        factory = GstRtspServer.RTSPMediaFactory()
        factory.set_launch(
            f"( appsrc name=frames format=time caps={CAPS} ! h264parse ! rtph264pay name=pay0 )"
        )
        # Real cameras do not send their frames, or their key frames, in step.
        delay = camera * 1237 % 2000 * Gst.MSECOND
        factory.connect("media-configure", feed, frames, keys[7 * camera % len(keys)], delay)
        server.get_mount_points().add_factory(f"/{camera}", factory)
    server.attach(None)
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main()
