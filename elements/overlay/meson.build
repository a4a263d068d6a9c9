plugin_folders += {'overlay': files('text_renderer.cpp', 'overlay.cpp', 'painter.cpp')}
plugin_deps += dependency('pangocairo', include_type: 'system')
