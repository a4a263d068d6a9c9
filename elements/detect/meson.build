plugin_folders += {'detect': files('detect.cpp')}
