plugin_folders += {'select': files('select.cpp')}
