library_folders += {'models-support': files('assignment.cpp', 'text.cpp', 'yaml.cpp')}
