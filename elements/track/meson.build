plugin_folders += {'track': files('assignment.cpp', 'box_filter.cpp', 'track.cpp', 'tracker.cpp')}
plugin_deps += dependency('eigen3', include_type: 'system')
