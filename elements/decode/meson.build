plugin_folders += {'decode': files('decode.cpp')}
