version: 1
description: Movement in front of a fixed camera, at almost no cost
license: Apache-2.0
model: builtin:motion
input: {color: RGB, resize: stretch, mean: 0, scale: 1}
decoder: {type: blobs, labels: [motion]}
