# Finds objects in a video, tracks them, and counts those that cross its middle. This is what tools/demo runs.
#
#   ocellus run configs/demo.yaml --source demo=street.mp4
version: 1
sources:
  demo: street.mp4
pipeline:
  - detect:
      model: ${MODEL:-yolox-nano}
      incremental: true
  - track
  # The line runs from the bottom of the frame to the top, so "in" means moving to the right.
  - zones: {lines: {middle: [[0.5, 1], [0.5, 0]]}}
outputs:
  - json: ${OUT:-../out}/{stream}.jsonl
  - video: ${OUT:-../out}/{stream}.mp4
