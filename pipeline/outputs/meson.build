library_folders += {
  'pipeline-outputs': files(
    'copy_output.cpp',
    'event_files.cpp',
    'frame_tap.cpp',
    'hand_off.cpp',
    'output_pipeline.cpp',
    'output_thread.cpp',
    'output_writer.cpp',
    'playable_part.cpp',
    'resumed_backlogs.cpp',
    'segments.cpp',
    'source_outputs.cpp',
    'video_files.cpp',
  ),
}
