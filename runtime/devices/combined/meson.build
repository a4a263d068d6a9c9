runtime_sources += files('auto.cpp', 'dispatcher.cpp', 'hetero.cpp', 'multi.cpp', 'partition.cpp')
