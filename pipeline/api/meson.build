library_folders += {'pipeline-api': files('analysed_frame.cpp', 'pipeline.cpp', 'push_source.cpp')}
