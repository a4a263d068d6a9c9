library_folders += {'models-support': files('text.cpp', 'yaml.cpp')}
