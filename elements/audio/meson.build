plugin_sources += files('audio.cpp', 'episodes.cpp')
