shared_module(
  'benchmark-bridge',
  files('bridge.cpp', 'peak.cpp'),
  cpp_args: highway_args,
  dependencies: [runtime_internals_dep, highway_dep],
  override_options: ['unity=off'],
  
)
shared_module('paced-device', 'paced_device.cpp', dependencies: [runtime_dep, dependency('dl')])
executable('tracking', 'tracking.cpp', tracker_sources, dependencies: [ocellus_internals_dep, eigen_dep])
