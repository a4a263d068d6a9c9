runtime_folders += {'serving': files('batch_runner.cpp', 'server.cpp', 'step_model.cpp', 'tensor_pool.cpp')}
