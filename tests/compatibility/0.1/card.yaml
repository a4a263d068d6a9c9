version: 1
description: Finds what moves
license: Apache-2.0
model: builtin:motion
input: {color: RGB, resize: letterbox, align: top-left, pad: 114, mean: 0, scale: 1, layout: NCHW}
decoder: {type: blobs, labels: [mover], threshold: 0.4, min-area: 0.001, max-objects: 20}
state: []
