runtime_folders += {
  'prepost': files(
    'builtin_processing.cpp',
    'flow.cpp',
    'layout_guessing.cpp',
    'processor.cpp',
    'steps.cpp',
  ),
}
