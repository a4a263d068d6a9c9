version: 1
description: Vehicles, people and bikes in traffic, also from above
license: Apache-2.0 (Intel)
model: person-vehicle-bike-detection-2000.xml
download:
  - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2022.3/models_bin/1/person-vehicle-bike-detection-2000/FP16/person-vehicle-bike-detection-2000.xml
    sha256: 6ad90c755fa3506e5d58a9f3f85c41994064bcf220b66c20d2996165ea6c6509
  - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2022.3/models_bin/1/person-vehicle-bike-detection-2000/FP16/person-vehicle-bike-detection-2000.bin
    sha256: f20d648ac608e84b249d8ff36a897478f7142b5bdaa7b4b768cda0d5e4add3ec
input: {color: BGR, resize: stretch, mean: 0, scale: 1}
decoder: {type: ssd, labels: [vehicle, person, bike]}
