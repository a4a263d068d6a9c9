# Detects speech in an audio file, or in the audio track of a video.
#
#   ocellus run configs/speech.yaml --source speech=meeting.wav
version: 1
sources:
  speech: meeting.wav
pipeline:
  - audio: {model: silero-vad}
outputs:
  - json: ${OUT:-../out}/{stream}.jsonl
