runtime_folders += {'serving': files('batch_runner.cpp', 'batchable_model.cpp', 'server.cpp', 'tensor_pool.cpp')}
