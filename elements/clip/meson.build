plugin_folders += {'clip': files('clip.cpp')}
