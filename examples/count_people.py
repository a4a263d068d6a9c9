#!/usr/bin/env python3
"""Counts the people who cross the middle of a video, and saves a picture for each second of it.

    count_people.py MODEL VIDEO FOLDER

The counting and the drawing are supervision's (pip install supervision). The video is decoded once: the
detector and the annotators get the same frames. Fetch a zoo model first: ocellus models pull yolox-nano
"""

import sys
from pathlib import Path

import cv2
import supervision as sv

import ocellus


def count_people(model: str, video: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    traces = sv.TraceAnnotator(color_lookup=sv.ColorLookup.TRACK)
    boxes = sv.BoxAnnotator(color_lookup=sv.ColorLookup.TRACK)
    labels = sv.LabelAnnotator(color_lookup=sv.ColorLookup.TRACK, text_scale=0.4, text_padding=3)
    counts = sv.LineZoneAnnotator(custom_in_text="right", custom_out_text="left")
    line = None
    saved_second = None

    # supervision draws in OpenCV's order of colours.
    for frame in ocellus.run(model=model, source=video, track=True, classes=["person"], color="BGR"):
        if line is None:
            bottom, top = sv.Point(frame.width // 2, frame.height), sv.Point(frame.width // 2, 0)
            line = sv.LineZone(top, bottom, triggering_anchors=[sv.Position.BOTTOM_CENTER])
        frame.objects = [person for person in frame.objects if person.track_id]
        people = frame.to_supervision()
        image = frame.image
        if len(people) > 0:
            line.trigger(people)
            image = boxes.annotate(traces.annotate(image, people), people)
            image = labels.annotate(image, people, [f"#{track}" for track in people.tracker_id])
        image = counts.annotate(image, line)

        second = (frame.timestamp or 0) // 1_000_000_000
        if second != saved_second:
            cv2.imencode(".jpg", image)[1].tofile(folder / f"{second:05}.jpg")
            saved_second = second

    if line is not None:
        print(f"{line.in_count} went right and {line.out_count} went left")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit("usage: count_people.py MODEL VIDEO FOLDER")
    try:
        count_people(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except ocellus.Error as error:
        sys.exit(str(error))
