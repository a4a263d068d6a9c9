runtime_sources += files('core.cpp')
