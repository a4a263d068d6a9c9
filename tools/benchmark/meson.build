shared_module(
  'benchmark-bridge',
  files('bridge.cpp', 'peak.cpp'),
  cpp_args: highway_args,
  dependencies: [runtime_dep, highway_dep],
)
