plugin_sources += files('detect.cpp')
