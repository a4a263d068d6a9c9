library_folders += {'elements-meta': files('meta.cpp', 'provenance.cpp', 'results_c.cpp', 'stream.cpp')}
