library_deps += [dependency('glib-2.0'), dependency('yaml-cpp')]
library_sources += files('results.cpp', 'text/text.cpp', 'text/yaml.cpp', 'zoo.cpp')
library_sources += files('settings/card.cpp')

subdir('zoo')
