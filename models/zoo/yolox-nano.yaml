version: 1
description: People, vehicles and the rest of COCO's 80 classes, seen from the side
license: Apache-2.0 (Megvii)
model: yolox_nano.onnx
download:
  url: https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx
  sha256: c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d
input: {color: BGR, resize: letterbox, align: top-left, pad: 114, mean: 0, scale: 1}
decoder: {type: yolox, labels: coco}
