analytics_dep = dependency('gstreamer-analytics-1.0', version: '>=1.24', required: get_option('analytics'))
plugin_folders += {
  'standard-metas': files(
    'adopt.cpp',
    'links.cpp',
    'regions.cpp',
    'standard.cpp',
    analytics_dep.found() ? 'analytics.cpp' : 'no_analytics.cpp',
  ),
}
plugin_deps += analytics_dep
