# Two fixed cameras that share one detector, which runs only while something moves, and only where.
#
#   GATE=rtsp://... YARD=rtsp://... ocellus run configs/cameras.yaml
version: 1
sources:
  gate: ${GATE:-gate.mp4}
  yard:
    uri: ${YARD:-yard.mp4}
    set:
      objects: {classes: [person], inference-interval: 3}
pipeline:
  - detect: {name: motion, model: motion}
  - detect: {name: objects, model: yolox-nano, gated: true, incremental: true, classes: [person, car, truck]}
  - track: {object-class: [person, car, truck]}
outputs:
  - json: ${OUT:-../out}/cameras.jsonl
  - video:
      path: ${OUT:-../out}/{stream}.mkv
      steps:
        - gst: videoscale ! video/x-raw,height=360,pixel-aspect-ratio=1/1
        - overlay
