version: 1
description: Faces, with their eyes, nose and mouth corners
license: MIT (Shiqi Yu)
model: yunet_s_640_640.onnx
download:
  url: https://huggingface.co/opencv/face_detection_yunet/resolve/3cc26e7f1014a5ee5d74a42acee58bafc9d0a310/face_detection_yunet_2023mar.onnx
  sha256: 8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4
input: {color: BGR, resize: letterbox, align: top-left, pad: 0, mean: 0, scale: 1}
decoder: {type: yunet}
