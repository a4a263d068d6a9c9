library_folders += {'models-zoo': files('motion.cpp', 'open_card.cpp', 'pull.cpp', 'zoo.cpp')}
# Only its headers are needed, since pull.cpp loads the library when it downloads.
library_deps += dependency('libcurl').partial_dependency(compile_args: true, includes: true)

# The cards are compiled in, so the library needs no data folder. The installed ones are for users to copy.
zoo_cards = ''
foreach name : [
  'motion',
  'person-reidentification-retail-0288',
  'person-vehicle-bike-detection-2000',
  'silero-vad',
  'vehicle-attributes-recognition-barrier-0039',
  'yolox-nano',
  'yolox-s',
  'yolox-tiny',
  'yunet',
]
  zoo_cards += 'ZooCard{"@0@", R"card(@1@)card"},\n'.format(name, import('fs').read(name + '.yaml'))
  install_data(name + '.yaml', install_dir: get_option('datadir') / 'ocellus/zoo')
endforeach
configure_file(input: 'cards.inc.in', output: 'cards.inc', configuration: {'cards': zoo_cards})
