command_sources = files(
  'command/bench.cpp',
  'command/capacity/capacity.cpp',
  'command/capacity/cpu_tracer.cpp',
  'command/capacity/inherited_accounts.cpp',
  'command/capacity/report.cpp',
  'command/capacity/source_meter.cpp',
  'command/capacity/trial_config.cpp',
  'command/command.cpp',
  'command/convert.cpp',
  'command/devices.cpp',
  'command/download.cpp',
  'command/http_token.cpp',
  'command/infer.cpp',
  'command/init.cpp',
  'command/input_arguments.cpp',
  'command/inspect.cpp',
  'command/interruption.cpp',
  'command/message_queue.cpp',
  'command/model_argument.cpp',
  'command/model_edits.cpp',
  'command/models.cpp',
  'command/probes.cpp',
  'command/process_limits.cpp',
  'command/progress.cpp',
  'command/reload.cpp',
  'command/reload_socket.cpp',
  'command/run.cpp',
  'command/schema.cpp',
  'command/source_arguments.cpp',
  'command/source_locks.cpp',
  'command/store.cpp',
  'command/summary.cpp',
  'command/terminal.cpp',
)

# They only parse and print, and their libraries of templates take long to optimise.
command_options = {
  'cpp_args': '-DOCELLUS_VERSION="@0@"'.format(meson.project_version()),
  'override_options': ['optimization=0'],
}
evaluation = static_library(
  'evaluation',
  'evaluation/agreement.cpp',
  'evaluation/class_match.cpp',
  'evaluation/coco_truth.cpp',
  'evaluation/corner_check.cpp',
  'evaluation/detection_metrics.cpp',
  'evaluation/mot_truth.cpp',
  'evaluation/plot.cpp',
  'evaluation/tracking_metrics.cpp',
  'evaluation/truth.cpp',
  'evaluation/truth_formats.cpp',
  'evaluation/yolo_truth.cpp',
  dependencies: [ocellus_dep, dependency('nlohmann_json')],
)
analysis_commands = static_library(
  'analysis-commands',
  'command/analysis/bench_inputs.cpp',
  'command/analysis/detect.cpp',
  'command/analysis/detect_inputs.cpp',
  'command/analysis/eval.cpp',
  'command/analysis/frame_folder.cpp',
  'command/analysis/model_steps.cpp',
  'command/analysis/score_report.cpp',
  'command/analysis/source_batch.cpp',
  'command/analysis/trial.cpp',
  dependencies: [ocellus_dep, dependency('nlohmann_json')],
  kwargs: command_options,
)
precision_commands = static_library(
  'precision-commands',
  'command/precision/comparison.cpp',
  'command/precision/quantize.cpp',
  'command/precision/resolution.cpp',
  'command/precision/sampled_frames.cpp',
  'command/precision/staged_model.cpp',
  'command/precision/verify.cpp',
  dependencies: [ocellus_dep, dependency('nlohmann_json')],
  kwargs: command_options,
)
commands = static_library(
  'commands',
  command_sources,
  link_with: [precision_commands, analysis_commands, evaluation],
  dependencies: [ocellus_dep, monitor_dep, dependency('nlohmann_json')],
  kwargs: command_options,
)
ocellus_command = executable(
  'ocellus',
  'command/main.cpp',
  link_with: commands,
  dependencies: [ocellus_dep, dependency('CLI11')],
  install: true,
  install_rpath: get_option('rpath') ? '$ORIGIN/..' / get_option('libdir') : '',
  kwargs: command_options,
)

# These come from running what was built, which a cross build cannot do, nor GStreamer under a sanitizer.
if meson.can_run_host_binaries() and get_option('b_sanitize') == 'none'
  describe = executable('describe', 'command/describe.cpp', link_with: commands, dependencies: ocellus_dep, kwargs: command_options)
  custom_target(
    input: 'command/ocellus.1.in',
    output: 'ocellus.1',
    command: [describe, 'man', '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
  custom_target(
    input: 'command/completion.sh',
    output: 'ocellus.bash',
    command: [describe, 'bash', '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
  custom_target(
    output: 'pipeline.schema.json',
    command: [ocellus_command, 'schema'],
    env: {'GST_REGISTRY_DISABLE': 'yes'},
    depends: plugin,
    capture: true,
    install: true,
    install_dir: get_option('datadir') / 'ocellus',
  )
endif

if builds_tests
  subdir('benchmark')
endif
