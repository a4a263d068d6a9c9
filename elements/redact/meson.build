plugin_sources += files('obscure.cpp', 'redact.cpp', 'upstream.cpp', 'sightings.cpp')
