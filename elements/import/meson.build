plugin_folders += {'import': files('import.cpp', 'parse.cpp', 'results_file.cpp')}
