version: 1
description: Telling speech from other sound
license: MIT (Silero)
model: silero_vad.onnx
download:
  url: https://raw.githubusercontent.com/snakers4/silero-vad/806dcba3f0b5d95282d0889a074954a2f8c6397b/src/silero_vad/data/silero_vad.onnx
  sha256: 1a153a22f4509e292a94e67d6f9b85e8deb25b4988682b7e174c65279d8788e3
input: {rate: 16000, window: 512, context: 64}
constants: {sr: 16000}
state: [{input: state, output: stateN, batch-axis: 1}]
decoder: {type: multi-label, name: sound, labels: [speech], activation: none}
