# Only the `ocellus` command serves HTTP, so the library and the plugin do not link these dependencies.
monitor_deps = [
  dependency('cpp-httplib', required: get_option('http')),
  dependency('prometheus-cpp-core', required: get_option('http')),
]
if monitor_deps[0].found() and monitor_deps[1].found()
  monitor_deps += [dependency('gdk-pixbuf-2.0'), dependency('gio-2.0')]
  monitor_sources = files(
    'access.cpp',
    'event_file.cpp',
    'history.cpp',
    'history_routes.cpp',
    'jpeg_encoder.cpp',
    'monitor.cpp',
    'reports.cpp',
    'source_settings.cpp',
  )
  # The page is served as one file.
  fs = import('fs')
  scripts = []
  foreach name : ['common', 'snippet', 'editor', 'cameras', 'chart', 'event_cards', 'history', 'main']
    scripts += fs.read('page' / name + '.js')
  endforeach
  page = fs.read('page/page.html').replace('/* The build puts page.css here. */', fs.read('page/page.css'))
  page = page.replace('// The build puts the scripts here.', '\n'.join(scripts))
  configure_file(input: 'page.inc.in', output: 'page.inc', configuration: {'page': page})
else
  monitor_sources = files('absent.cpp')
  monitor_deps = []
endif
monitor_dep = declare_dependency(sources: [files('metrics_collector.cpp'), monitor_sources], dependencies: monitor_deps)
