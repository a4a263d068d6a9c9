plugin_folders += {'snapshot': files('snapshot.cpp')}
