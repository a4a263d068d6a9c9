# A shop with a car park: counts by the hour, an alert after hours with its picture and clip, overstays, and
# continuous recording. docs/site.md walks through it.
#
#   DOOR=rtsp://... DOOR_MAIN=rtsp://... CAR_PARK=rtsp://... BROKER=... HOOK=https://... \
#     ocellus run configs/shop.yaml --http 127.0.0.1:8080
version: 1
timezone: Europe/London

sources:
  door:
    uri: ${DOOR:-rtsp://door.example/sub}
    record-uri: ${DOOR_MAIN:-rtsp://door.example/main}
    fps: 10
    set:
      detect:
        classes: [person]
        ignore:
          poster: [[0, 0.15], [0.1, 0.15], [0.1, 0.3], [0, 0.3]]
      zones:
        lines:
          entrance: [[0.5, 0], [0.5, 1]]
        areas:
          floor: [[0, 0.3], [1, 0.3], [1, 1], [0, 1]]
  car-park:
    uri: ${CAR_PARK:-rtsp://car-park.example/stream}
    fps: 2
    set:
      detect: {classes: [car, truck], min-size: 0.02}
      zones:
        areas:
          bays: {points: [[0.6, 0], [1, 0], [1, 0.4], [0.6, 0.4]], dwell-time: 2h}
      alerts: false

pipeline:
  - detect: {model: yolox-nano, incremental: true}
  - track
  - zones
  - alerts:
      rules:
        intruder:
          zone: floor
          object-class: person
          for: 2
          during: ["Mon-Fri 18:00-08:00", "Sat 17:00-Mon 08:00"]
          cooldown: 5m

outputs:
  - store: {path: "${OUT:-../out}/shop.db", keep: 400d}
  - record: {path: "${OUT:-../out}/video/{stream}/{date}/{time}.mp4", segment: 60, keep: 7d, max-size: 200GB, min-free: 2GB}
  - clip: {path: "${OUT:-../out}/clips/{event-id}.mp4", events: [intruder], before: 5, after: 5, keep: 30d}
  - snapshot: {path: "${OUT:-../out}/pictures/{date}/{event-id}.jpg", events: [intruder, dwell], keep: 30d}
  - webhook: {url: "${HOOK:-https://hooks.example/shop}", events: [intruder, dwell, camera-down], picture: true}
  - mqtt: {address: "${BROKER:-broker.example}", topic: "shop/{stream}", events-only: true}
