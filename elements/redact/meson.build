plugin_folders += {'redact': files('obscure.cpp', 'redact.cpp', 'sightings.cpp', 'upstream.cpp')}
