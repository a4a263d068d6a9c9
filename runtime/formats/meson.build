runtime_folders += {'formats': files('binary_file.cpp', 'npy.cpp')}
subdir('onnx')
subdir('ir')
