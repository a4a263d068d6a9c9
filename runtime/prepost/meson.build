runtime_sources += files('embedding.cpp', 'flow.cpp', 'layout_guessing.cpp', 'processor.cpp', 'steps.cpp')
