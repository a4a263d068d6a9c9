library_folders += {
  'models-cards': files(
    'card.cpp',
    'families.cpp',
    'input.cpp',
    'labels.cpp',
    'metadata.cpp',
    'model_files.cpp',
    'model_input.cpp',
    'model_proc.cpp',
    'numbered_labels.cpp',
    'settings.cpp',
    'user_settings.cpp',
  ),
}
