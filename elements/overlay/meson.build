plugin_folders += {'overlay': files('lettering.cpp', 'overlay.cpp', 'painter.cpp')}
plugin_deps += dependency('pangocairo', include_type: 'system')
