command_sources = files(
  'command/bench.cpp',
  'command/convert.cpp',
  'command/devices.cpp',
  'command/download.cpp',
  'command/infer.cpp',
  'command/inspect.cpp',
  'command/interruption.cpp',
  'command/main.cpp',
  'command/model_argument.cpp',
  'command/model_edits.cpp',
  'command/models.cpp',
  'command/progress.cpp',
  'command/run.cpp',
  'command/schema.cpp',
  'command/terminal.cpp',
)

ocellus_command = executable(
  'ocellus',
  command_sources,
  cpp_args: '-DOCELLUS_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [ocellus_dep, monitor_dep, dependency('CLI11'), dependency('libcurl'), dependency('nlohmann_json')],
  # It only parses and prints, and its two libraries of templates take long to optimise.
  override_options: ['optimization=0'],
  install: true,
  install_rpath: get_option('rpath') ? '$ORIGIN/..' / get_option('libdir') : '',
)
subdir('benchmark')
