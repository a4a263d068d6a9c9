shared_module(
  'benchmark-bridge',
  files('bridge.cpp', 'peak.cpp'),
  cpp_args: highway_args,
  dependencies: [runtime_internals_dep, highway_dep],
  override_options: ['unity=off'],
  
)
shared_module('paced-device', 'paced_device.cpp', dependencies: [runtime_dep, dependency('dl')])
# At a fixed address, so that a trace's addresses are those of its listing.
executable(
  'gemm-once',
  'gemm_once.cpp',
  include_directories: root_include,
  link_with: cpu_kernels,
  link_args: '-no-pie',
  dependencies: highway_dep,
  build_by_default: false,
)
executable('tracking', 'tracking.cpp', tracker_sources, dependencies: [ocellus_internals_dep, eigen_dep])
