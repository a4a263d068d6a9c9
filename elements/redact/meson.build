plugin_folders += {'redact': files('blur.cpp', 'change_finder.cpp', 'redact.cpp', 'redaction_tracker.cpp')}
