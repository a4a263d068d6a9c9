plugin_sources += files('import.cpp', 'parse.cpp', 'recording.cpp')
