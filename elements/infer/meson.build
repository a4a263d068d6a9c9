plugin_folders += {'infer': files('infer.cpp')}
