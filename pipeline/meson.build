library_sources += files(
  'config.cpp',
  'launch.cpp',
  'outputs.cpp',
  'picture_tap.cpp',
  'reader.cpp',
  'record.cpp',
  'recordings.cpp',
  'running_source.cpp',
  'shard.cpp',
  'sources.cpp',
  'steps.cpp',
  'supervised_source.cpp',
  'supervisor.cpp',
  'truncation.cpp',
  'videos.cpp',
  'analysed_frame.cpp',
  'inlet.cpp',
  'pipeline.cpp',
)
library_deps += dependency('gstreamer-app-1.0')
subdir('http')
