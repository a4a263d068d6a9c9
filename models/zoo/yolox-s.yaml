version: 1
description: The classes of yolox-nano at 640 pixels, for 25 times the work
license: Apache-2.0 (Megvii)
model: yolox_s.onnx
download:
  url: https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_s.onnx
  sha256: c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063
input: {color: BGR, resize: letterbox, align: top-left, pad: 114, mean: 0, scale: 1}
decoder: {type: yolox, labels: coco}
