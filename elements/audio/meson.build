plugin_folders += {'audio': files('audio.cpp', 'event_merger.cpp')}
