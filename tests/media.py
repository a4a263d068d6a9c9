"""Videos as another implementation reads them."""

import subprocess


def frames_in(video):
    """Counted by ffmpeg's own decoder."""
    options = "-v quiet -count_frames -show_entries stream=nb_read_frames -of csv=p=0"
    command = ["ffprobe", *options.split(), video]
    count = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return int(count.strip(",\nN/A") or 0)
