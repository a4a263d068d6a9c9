plugin_folders += {'zones': files('counter.cpp', 'zones.cpp')}
