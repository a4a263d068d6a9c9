version: 1
description: The colour and type of a vehicle seen from the front
license: Apache-2.0 (Intel)
model: vehicle-attributes-recognition-barrier-0039.xml
download:
  - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2021.4/models_bin/3/vehicle-attributes-recognition-barrier-0039/FP16/vehicle-attributes-recognition-barrier-0039.xml
    sha256: 5d830e98b0415f5c30fb922c0accb0b970408cc8dca35289353eca500aedba3a
  - url: https://storage.openvinotoolkit.org/repositories/open_model_zoo/2021.4/models_bin/3/vehicle-attributes-recognition-barrier-0039/FP16/vehicle-attributes-recognition-barrier-0039.bin
    sha256: 251687d7a28abb7d7808e79bdaa675927616d24aec2eea88c50f923f3199f18f
input: {color: BGR, resize: stretch, mean: 0, scale: 1}
decoder:
  - {type: classification, output: color, labels: [white, gray, yellow, red, green, blue, black]}
  - {type: classification, output: type, labels: [car, van, truck, bus]}
