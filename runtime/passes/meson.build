runtime_sources += files('constant_folding.cpp')
