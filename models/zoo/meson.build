library_folders += {'models-zoo': files('motion.cpp', 'open_card.cpp', 'zoo.cpp')}

# The cards are compiled in, so the library needs no data folder. The installed ones are for users to copy.
zoo_cards = ''
foreach name : ['motion', 'silero-vad', 'yolox-nano', 'yunet']
  zoo_cards += 'ZooCard{"@0@", R"card(@1@)card"},\n'.format(name, import('fs').read(name + '.yaml'))
  install_data(name + '.yaml', install_dir: get_option('datadir') / 'ocellus/zoo')
endforeach
configure_file(input: 'cards.inc.in', output: 'cards.inc', configuration: {'cards': zoo_cards})
