version: 1
sources:
  drawing: {push: recorded}
pipeline:
  - detect: {model: "${MODEL:-motion}"}
  - track
