plugin_deps += [dependency('gdk-pixbuf-2.0'), dependency('gio-2.0')]
plugin_folders += {
  'src': files(
    'callbacks.cpp',
    'connection.cpp',
    'decode_pipeline.cpp',
    'dhav_demuxer.cpp',
    'source_runner.cpp',
    'frame_channel.cpp',
    'liveness.cpp',
    'packet_filters.cpp',
    'reader.cpp',
    'settings.cpp',
    'src.cpp',
    'still_picture.cpp',
    'timeline.cpp',
    'upright.cpp',
    'watchdog.cpp',
  ),
}
