plugin_folders += {'redact': files('blur.cpp', 'redact.cpp', 'redaction_tracker.cpp')}
