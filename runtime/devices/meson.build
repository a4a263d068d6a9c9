runtime_sources += files('core.cpp')
subdir('cpu')
