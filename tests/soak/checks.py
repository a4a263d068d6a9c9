"""What must hold after a soak test. Each check returns what it found, and whether that passes."""

import collections
import statistics
from datetime import datetime

from media import frames_in

MAX_GROWTH_MB = 10
MAX_DELAY_S = 2


def identity(line):
    return line["stream"], line["run"], line["frame"]


def capture_time(line):
    return datetime.fromisoformat(line["time"]).timestamp()


def memory_is_flat(peaks):
    # The first quarter is for warming up.
    quarter = max(1, len(peaks) // 4)
    growth = statistics.median(peaks[-quarter:]) - statistics.median(peaks[quarter:][:quarter] or peaks)
    return f"memory grew by {growth:.1f} MB from the second quarter to the last", growth < MAX_GROWTH_MB


def delay_is_short(delays):
    return f"the longest delay was {1000 * max(delays):.0f} ms", max(delays) < MAX_DELAY_S


def has_every_line(name, lines, expected, lost_to_kills, may_repeat=False):
    """`lost_to_kills` lists the periods whose lines were only in the memory of a killed process."""
    first = {}
    for line in lines:
        first.setdefault(identity(line), line)
    repeats = len(lines) - len(first)
    conflicts = sum(first.get(identity(line), line) != line for line in (*lines, *expected))
    frames = collections.defaultdict(list)
    for stream, run, frame in first:
        frames[stream, run].append(frame)
    in_order = all(numbers == sorted(numbers) for numbers in frames.values())

    missing = [line for line in expected if identity(line) not in first]
    lost = [line for line in missing if not any(a <= capture_time(line) <= b for a, b in lost_to_kills)]
    events = sum(len(line.get("events", [])) for line in first.values())
    text = (
        f"{name}: {len(first)} lines with {events} events, {'in' if in_order else 'OUT OF'} order;"
        f" {len(lost)} lost, and {len(missing) - len(lost)} to a kill;"
        f" {repeats} repeated; {conflicts} differ under one identity"
    )
    return text, events > 0 and in_order and not lost and not conflicts and (may_repeat or not repeats)


def videos_play(videos):
    broken = [video.name for video in videos if frames_in(video) == 0]
    return f"{len(videos) - len(broken)} of {len(videos)} videos play {broken or ''}", bool(
        videos
    ) and not broken
