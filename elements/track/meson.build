tracker_sources = files('box_filter.cpp', 'box_grid.cpp', 'matcher.cpp', 'tracker.cpp', 'position_prior.cpp')
eigen_dep = dependency('eigen3', include_type: 'system')
plugin_folders += {'track': tracker_sources + files('track.cpp')}
plugin_deps += eigen_dep
