runtime_folders += {
  'serving': files(
    'batch_runner.cpp',
    'batchable_model.cpp',
    'incremental_runner.cpp',
    'server.cpp',
    'tensor_pool.cpp',
  ),
}
