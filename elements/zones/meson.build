plugin_folders += {'zones': files('counter.cpp', 'upstream_tracker.cpp', 'zones.cpp')}
