plugin_folders += {'redact': files('blur.cpp', 'redact.cpp', 'sightings.cpp', 'upstream.cpp')}
