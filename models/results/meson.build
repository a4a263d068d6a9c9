library_folders += {'models-results': files('json.cpp', 'results.cpp', 'transform.cpp')}
