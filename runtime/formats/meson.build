runtime_sources += files('binary_file.cpp', 'npy.cpp')
subdir('onnx')
subdir('ir')
