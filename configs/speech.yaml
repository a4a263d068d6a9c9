# Finds when someone speaks in a recording, or in the sound of a video.
#
#   ocellus run configs/speech.yaml --source speech=meeting.wav
version: 1
sources:
  speech: meeting.wav
pipeline:
  - audio: {model: silero-vad}
outputs:
  - json: ${OUT:-../out}/{stream}.jsonl
