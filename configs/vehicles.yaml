# Tracks vehicles, and classifies each one's colour and type on every fifth frame.
# OMZ is a folder of Open Model Zoo models, laid out as docs/pipelines.md describes.
#
#   OMZ=~/omz ocellus run configs/vehicles.yaml --source vehicles=road.mp4
version: 1
sources:
  vehicles: road.mp4
pipeline:
  - detect:
      model: ${OMZ}/person-vehicle-bike-detection-2000/FP16/person-vehicle-bike-detection-2000.xml
      model-proc: ${OMZ}/person-vehicle-bike-detection-2000/person-vehicle-bike-detection-2000.json
      classes: [vehicle]
  - track
  - classify:
      model: ${OMZ}/vehicle-attributes-recognition-barrier-0039/FP16/vehicle-attributes-recognition-barrier-0039.xml
      model-proc: ${OMZ}/vehicle-attributes-recognition-barrier-0039/vehicle-attributes-recognition-barrier-0039.json
      reclassify-interval: 5
outputs:
  - json: ${OUT:-../out}/{stream}.jsonl
  - video: ${OUT:-../out}/{stream}.mp4
