library_folders += {
  'elements-meta': files(
    'element_follower.cpp',
    'element_kinds.cpp',
    'geometry.cpp',
    'geometry_probes.cpp',
    'meta.cpp',
    'provenance.cpp',
    'redactions.cpp',
    'results_c.cpp',
    'stream.cpp',
  ),
}
