library_folders += {
  'pipeline-supervise': files(
    'descriptor_reservation.cpp',
    'failure_reasons.cpp',
    'file_queue.cpp',
    'folder_status.cpp',
    'frame_probes.cpp',
    'outage.cpp',
    'record_outage.cpp',
    'recording_bridge.cpp',
    'running_source.cpp',
    'same_settings.cpp',
    'status_tracker.cpp',
    'supervised_source.cpp',
    'supervisor.cpp',
    'truncation.cpp',
  ),
}
