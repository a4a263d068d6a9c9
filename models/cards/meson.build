library_folders += {
  'models-cards': files(
    'card.cpp',
    'families.cpp',
    'hub_config.cpp',
    'image_processors.cpp',
    'input.cpp',
    'labels.cpp',
    'metadata.cpp',
    'model_files.cpp',
    'model_folder.cpp',
    'model_input.cpp',
    'model_proc.cpp',
    'numbered_labels.cpp',
    'settings.cpp',
    'torchvision.cpp',
    'user_settings.cpp',
  ),
}
