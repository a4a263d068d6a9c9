# Reads a picture of one line of text, such as a number plate or a meter.
# OCELLUS_MODEL_PATH must hold the two files that the card names.
#
#   ocellus run configs/text.yaml --source text=plate.png
version: 1
sources:
  text: plate.png
pipeline:
  - classify: {model: models/paddle-ocr.yaml, inference-region: full-frame}
outputs:
  - json: ${OUT:-../out}/{stream}.jsonl
