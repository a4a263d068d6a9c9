publish_sources = files(
  'backlog.cpp',
  'backlog_saver.cpp',
  'backlog_warnings.cpp',
  'broker_settings.cpp',
  'delivery_queue.cpp',
  'file_outlet.cpp',
  'line_file.cpp',
  'line_queue.cpp',
  'publish.cpp',
  'queue_file.cpp',
  'remote_outlet.cpp',
  'saved_messages.cpp',
)
curl_dep = dependency('libcurl', required: get_option('webhook'))
publish_sources += files(curl_dep.found() ? 'webhook_link.cpp' : 'no_webhook.cpp', 'webhook_settings.cpp')
plugin_deps += [curl_dep, dependency('nlohmann_json')]

mqtt_deps = [
  dependency('libmosquitto', required: get_option('mqtt')),
  dependency('openssl', version: '>=3', required: get_option('mqtt')),
]
has_mqtt = mqtt_deps[0].found() and mqtt_deps[1].found()
if has_mqtt
  publish_sources += files('mqtt_address.cpp', 'mqtt_link.cpp')
  plugin_deps += [mqtt_deps, dependency('gio-2.0')]
endif

kafka_dep = dependency('rdkafka', required: get_option('kafka'))
if kafka_dep.found()
  publish_sources += files('kafka_link.cpp')
  plugin_deps += kafka_dep
endif

plugin_folders += {'publish': publish_sources}
configure_file(
  output: 'brokers.inc',
  configuration: {'OCELLUS_WITH_MQTT': has_mqtt, 'OCELLUS_WITH_KAFKA': kafka_dep.found()},
)
