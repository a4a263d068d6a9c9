"""Videos as another implementation reads them."""

import json
import subprocess


def frame_hashes(video):
    """The MD5 of each frame that ffmpeg decodes, in the order shown. It must report no error."""
    command = ["ffmpeg", "-v", "error", "-threads", "1", "-i", video, "-vsync", "passthrough"]
    command += ["-enc_time_base", "1:90000", "-f", "framemd5", "-"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == "", done.stderr
    return [line.split()[-1] for line in done.stdout.splitlines() if not line.startswith("#")]


def probe(video, entries):
    """What ffprobe finds, such as `format=duration` or `packet=pts_time`."""
    command = ["ffprobe", "-v", "error", "-show_entries", entries, "-of", "json", video]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def frames_in(video):
    """Counted by ffmpeg's own decoder."""
    options = "-v quiet -count_frames -show_entries stream=nb_read_frames -of csv=p=0"
    command = ["ffprobe", *options.split(), video]
    count = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return int(count.strip(",\nN/A") or 0)
