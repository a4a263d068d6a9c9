plugin_sources += files('feed.cpp', 'src.cpp')
