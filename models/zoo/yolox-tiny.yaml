version: 1
description: The classes of yolox-nano with fewer mistakes, for 6 times the work
license: Apache-2.0 (Megvii)
model: yolox_tiny.onnx
download:
  url: https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_tiny.onnx
  sha256: 427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7
input: {color: BGR, resize: letterbox, align: top-left, pad: 114, mean: 0, scale: 1}
decoder: {type: yolox, labels: coco}
