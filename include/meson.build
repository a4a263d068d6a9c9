# The public interface: its headers, and the ways for another project to find them.
install_subdir(
  'ocellus',
  install_dir: get_option('includedir'),
  exclude_files: opencl_dep.found() ? [] : ['opencl.hpp'],
)

pkgconfig = import('pkgconfig')
pkgconfig.generate(runtime_lib, description: 'Inference on ONNX and OpenVINO IR models')
pkgconfig.generate(
  ocellus_lib,
  description: 'Streaming media analytics on GStreamer',
  requires: [runtime_lib, 'gstreamer-1.0'],
  variables: {'plugindir': '${libdir}/gstreamer-1.0'},
)

# The CMake package finds the headers from its own place, unless a folder was given outside the prefix.
libdir = get_option('libdir')
includedir = get_option('includedir')
if import('fs').is_absolute(libdir)
  includedir = get_option('prefix') / includedir
elif not import('fs').is_absolute(includedir)
  foreach _ : libdir.split('/')
    includedir = '..' / includedir
  endforeach
endif
foreach name : ['OcellusConfig.cmake', 'OcellusConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {'version': meson.project_version(), 'includedir': includedir},
    install_dir: libdir / 'cmake/Ocellus',
    install_tag: 'devel',
  )
endforeach

public_runtime_dep = declare_dependency(link_with: runtime_lib, include_directories: public_include)
meson.override_dependency('ocellus-runtime', public_runtime_dep)
meson.override_dependency(
  'ocellus',
  declare_dependency(
    link_with: ocellus_lib,
    dependencies: [public_runtime_dep, dependency('gstreamer-1.0')],
    variables: {'plugindir': plugin_folder},
  ),
)
