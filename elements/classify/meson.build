plugin_folders += {'classify': files('classify.cpp')}
