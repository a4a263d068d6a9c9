plugin_deps += [dependency('gdk-pixbuf-2.0'), dependency('gio-2.0')]
plugin_deps += [dependency('libexif'), dependency('libjpeg'), dependency('libpng'), dependency('libwebpdemux')]
plugin_folders += {
  'src': files(
    'callbacks.cpp',
    'connection.cpp',
    'decode_pipeline.cpp',
    'decoder_probes.cpp',
    'dhav_demuxer.cpp',
    'source_runner.cpp',
    'frame_channel.cpp',
    'liveness.cpp',
    'multipart.cpp',
    'packet_filters.cpp',
    'packet_reader.cpp',
    'picture_layout.cpp',
    'playlist_trust.cpp',
    'probe.cpp',
    'rate_limit.cpp',
    'reader.cpp',
    'record_stream.cpp',
    'settings.cpp',
    'src.cpp',
    'still_picture.cpp',
    'timeline.cpp',
    'upright.cpp',
    'watchdog.cpp',
  ),
}
