plugin_folders += {'preprocess': files('preprocess.cpp')}
