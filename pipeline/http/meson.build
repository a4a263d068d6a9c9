# Only the `ocellus` command serves HTTP, so the library and the plugin do not link these dependencies.
monitor_deps = [
  dependency('cpp-httplib', required: get_option('http')),
  dependency('prometheus-cpp-core', required: get_option('http')),
]
if monitor_deps[0].found() and monitor_deps[1].found()
  monitor_sources = files('monitor.cpp', 'jpeg_encoder.cpp', 'reports.cpp')
  configure_file(input: 'page.inc.in', output: 'page.inc', configuration: {'page': import('fs').read('page.html')})
else
  monitor_sources = files('absent.cpp')
  monitor_deps = []
endif
monitor_dep = declare_dependency(sources: [files('metrics_collector.cpp'), monitor_sources], dependencies: monitor_deps)
