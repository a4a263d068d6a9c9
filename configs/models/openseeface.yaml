version: 1
description: OpenSeeFace's 66 landmarks of a face
model: openseeface_lm_model0_opt.onnx
input:
  color: RGB
  resize: stretch
  mean: [123.675, 116.28, 103.53]
  scale: [58.395, 57.12, 57.375]
  margin: 0.1
decoder: {type: openseeface}
