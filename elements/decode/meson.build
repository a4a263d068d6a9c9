plugin_sources += files('decode.cpp')
