# Finds faces in a still image, and estimates each one's age and gender.
# OMZ is a folder of Open Model Zoo models, laid out as docs/pipelines.md describes.
#
#   OMZ=~/omz ocellus run configs/faces.yaml --source faces=portrait.png
version: 1
sources:
  faces: portrait.png
pipeline:
  - detect: {model: yunet}
  - classify:
      model: ${OMZ}/age-gender-recognition-retail-0013/FP16-INT8/age-gender-recognition-retail-0013.xml
      model-proc: ${OMZ}/age-gender-recognition-retail-0013/age-gender-recognition-retail-0013.json
outputs:
  - json: ${OUT:-../out}/{stream}.jsonl
  - video: ${OUT:-../out}/{stream}.jpg
