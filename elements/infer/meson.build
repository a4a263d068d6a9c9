plugin_sources += files('infer.cpp')
