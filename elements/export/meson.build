plugin_folders += {'export': files('export.cpp')}
