plugin_folders += {'alerts': files('alerts.cpp', 'rule.cpp', 'rule_watcher.cpp', 'schedule.cpp', 'visitors.cpp')}
