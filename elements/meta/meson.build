library_folders += {'elements-meta': files('meta.cpp', 'results_c.cpp', 'stream.cpp')}
