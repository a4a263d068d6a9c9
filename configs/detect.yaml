# Finds objects in a video.
#
#   ocellus run configs/detect.yaml --source demo=street.mp4
version: 1
sources:
  demo: street.mp4
pipeline:
  - detect:
      model: ${MODEL:-yolox-nano}
outputs:
  - json: ${OUT:-../out}/{stream}.jsonl
  - video: ${OUT:-../out}/{stream}.mp4
