library_folders += {'pipeline-api': files('analysed_frame.cpp', 'image_model.cpp', 'pipeline.cpp', 'push_source.cpp')}
