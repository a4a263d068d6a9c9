version: 1
x-camera: &camera {timeout: 5, max-backoff: 30, reconnect: true, transport: udp, latency: 100}
sources:
  gate: {<<: *camera, uri: "rtsp://admin:${PASSWORD:-secret}@camera-1.example/stream"}
  pattern:
    gst: videotestsrc num-buffers=2 ! video/x-raw,width=200,height=100
    set: {movers: {threshold: 0.6}}
pipeline:
  - detect: {name: movers, model: card.yaml, device: CPU, inference-interval: 2, classes: [mover]}
  - track
  - zones: {areas: {bay: [[0, 0.5], [0.5, 0.5], [0.5, 1]]}, lines: {door: [[0.1, 0.9], [0.9, 0.9]]}, dwell-time: 60}
  - gst: videobalance saturation=0.8
outputs:
  - json: {path: "out/{stream}.jsonl", add-empty-results: true}
  - video: {path: "out/{stream}.mp4", segment: 600, keep: 3, steps: [{redact: {object-class: mover}}, overlay]}
  - snapshot: out/{stream}/{time}-{type}.jpg
  - mqtt: {address: "broker.example:1883", topic: "ocellus/{stream}", events-only: true}
  - kafka: {address: "broker.example:9092", topic: ocellus}
  - rtsp: rtsp://127.0.0.1:8554/{stream}
