plugin_sources += files('file_outlet.cpp', 'json.cpp', 'publish.cpp')
plugin_deps += dependency('nlohmann_json')
