library_folders += {'pipeline-outputs': files('frame_tap.cpp', 'video_files.cpp')}
