plugin_folders += {'record': files('record.cpp')}
