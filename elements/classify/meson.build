plugin_sources += files('classify.cpp')
