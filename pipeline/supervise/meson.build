library_folders += {
  'pipeline-supervise': files(
    'failure_reasons.cpp',
    'frame_probes.cpp',
    'running_source.cpp',
    'status_tracker.cpp',
    'supervised_source.cpp',
    'supervisor.cpp',
    'truncation.cpp',
  ),
}
