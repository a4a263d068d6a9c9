version: 1
description: PaddleOCR's reader of one line of Latin letters and digits
model: en_number_mobile_v2.0_rec_infer.onnx
# The model has a fixed input height. Its width is dynamic, and follows the size of each region.
input: {color: BGR, resize: stretch, mean: 127.5, scale: 127.5, multiple: 16}
decoder: {type: ctc, labels: en_dict.txt}
