# Reads one line of text from a still image, such as a number plate or a meter.
# OCELLUS_MODEL_PATH must contain the model and the dictionary that models/paddle-ocr.yaml names.
#
#   ocellus run configs/text.yaml --source text=plate.png
version: 1
sources:
  text: plate.png
pipeline:
  - classify: {model: models/paddle-ocr.yaml, inference-region: full-frame}
outputs:
  - json: ${OUT:-../out}/{stream}.jsonl
