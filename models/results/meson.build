library_folders += {
  'models-results': files('events.cpp', 'json.cpp', 'results.cpp', 'transform.cpp', 'validation.cpp'),
}
