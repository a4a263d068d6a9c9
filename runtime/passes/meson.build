runtime_sources += files('constant_folding.cpp')
runtime_sources += files('batch.cpp', 'compression.cpp', 'image_fusion.cpp', 'manager.cpp', 'stateful.cpp')
runtime_sources += files('simplify.cpp')
