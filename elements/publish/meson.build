publish_sources = files('broker_outlet.cpp', 'delivery_queue.cpp', 'file_outlet.cpp', 'publish.cpp')
plugin_deps += dependency('nlohmann_json')

brokers = configuration_data()
foreach protocol, library : {'mqtt': 'libmosquitto', 'kafka': 'rdkafka'}
  client = dependency(library, required: get_option(protocol))
  if client.found()
    publish_sources += files(protocol + '_link.cpp')
    plugin_deps += client
  endif
  brokers.set('OCELLUS_WITH_' + protocol.to_upper(), client.found())
endforeach
plugin_folders += {'publish': publish_sources}
configure_file(output: 'brokers.inc', configuration: brokers)
