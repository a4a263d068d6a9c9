library_folders += {
  'elements-meta': files(
    'camera_events.cpp',
    'detours.cpp',
    'element_follower.cpp',
    'element_kinds.cpp',
    'frame_history.cpp',
    'geometry.cpp',
    'geometry_probes.cpp',
    'meta.cpp',
    'pads.cpp',
    'provenance.cpp',
    'redactions.cpp',
    'results_c.cpp',
    'stale_metas.cpp',
    'stream.cpp',
  ),
}
