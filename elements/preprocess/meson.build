plugin_sources += files('preprocess.cpp')
