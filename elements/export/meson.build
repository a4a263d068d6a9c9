plugin_sources += files('export.cpp')
