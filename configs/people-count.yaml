# Counts the people who cross lines. The lines below are placed for vtest.avi. To draw your own,
# add --http localhost:8080 and click on the image in the live page.
#
#   ocellus run configs/people-count.yaml --source street=vtest.avi
version: 1
sources:
  street: vtest.avi
pipeline:
  # The tracker makes use of weak detections, so the threshold is low.
  - detect: {model: yolox-nano, classes: [person], threshold: 0.1, incremental: true}
  - track
  - zones:
      # Looking along a line from its first point, "in" means crossing from left to right.
      lines:
        west: [[0.3, 1], [0.3, 0]]
        middle: [[0.5, 1], [0.5, 0]]
        east: [[0.8, 1], [0.8, 0]]
        across: [[0, 0.55], [1, 0.55]]
        slanted: [[0.55, 0.75], [0.75, 0.3]]
outputs:
  - json: {path: "${OUT:-../out}/{stream}.jsonl", events-only: true}
