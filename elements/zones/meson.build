plugin_sources += files('counter.cpp', 'shapes.cpp', 'zones.cpp')
