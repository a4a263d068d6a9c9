rtsp_server_dep = dependency('gstreamer-rtsp-server-1.0', required: get_option('rtsp'))
plugin_folders += {'rtsp': files('rtsp.cpp', rtsp_server_dep.found() ? 'server.cpp' : 'no_server.cpp')}
plugin_deps += rtsp_server_dep
