plugin_folders += {'src': files('feed.cpp', 'src.cpp')}
