plugin_sources += files('import.cpp', 'parse.cpp', 'results_file.cpp')
