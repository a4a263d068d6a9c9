plugin_sources += files('canvas.cpp', 'lettering.cpp', 'overlay.cpp', 'painter.cpp')
plugin_deps += dependency('pangocairo', include_type: 'system')
