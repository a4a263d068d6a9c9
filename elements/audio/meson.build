plugin_folders += {'audio': files('audio.cpp', 'episodes.cpp')}
