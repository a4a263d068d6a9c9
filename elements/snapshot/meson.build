plugin_sources += files('snapshot.cpp')
