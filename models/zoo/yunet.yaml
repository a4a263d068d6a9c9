version: 1
description: Finds faces, with their eyes, nose and mouth corners
license: Apache-2.0 (Shiqi Yu and others)
model: yunet_s_640_640.onnx
download:
  url: https://huggingface.co/opencv/face_detection_yunet/resolve/main/face_detection_yunet_2023mar.onnx
  sha256: 8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4
input: {color: BGR, resize: letterbox, align: top-left, pad: 0, mean: 0, scale: 1}
decoder: {type: yunet}
