plugin_folders += {'overlay': files('overlay.cpp', 'painter.cpp', 'text_renderer.cpp')}
plugin_deps += dependency('pangocairo', include_type: 'system')
