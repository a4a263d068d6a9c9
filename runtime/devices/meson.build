runtime_sources += files('core.cpp', 'pictures.cpp')
subdir('cpu')
subdir('opencl')
