# Computes a re-identification embedding for each person, which helps the tracker keep ids through occlusions.
# OMZ is a folder of Open Model Zoo models, laid out as docs/pipelines.md describes.
#
#   OMZ=~/omz ocellus run configs/people.yaml --source people=street.mp4
version: 1
sources:
  people: street.mp4
pipeline:
  # The tracker makes use of weak detections, so the threshold is low.
  - detect: {model: yolox-nano, classes: [person], threshold: 0.1, incremental: true}
  - classify:
      model: ${OMZ}/person-reidentification-retail-0288/FP16/person-reidentification-retail-0288.xml
  - track
outputs:
  - json: ${OUT:-../out}/{stream}.jsonl
  - video: ${OUT:-../out}/{stream}.mp4
