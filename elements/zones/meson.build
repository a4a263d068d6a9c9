plugin_sources += files('counter.cpp', 'zones.cpp')
