# The text of the pipeline file. Give it with --set-file config=site.yaml.
config: ""
# Small text files beside it, by name, such as model cards and labels.
files: {}
# Each pod takes its share of the sources.
replicas: 1

# Environment variables for the file's ${NAME}, kept in a Secret. OCELLUS_HTTP_TOKEN guards the page and the
# pictures; a random one is made unless it is given here.
secrets: {}
# The name of a Secret of your own to use instead. It must hold OCELLUS_HTTP_TOKEN.
existingSecret: ""

image:
  repository: ocellus
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Of the metrics, the probes and the page.
port: 8080
# How long a pod may take to drain its outputs.
terminationGracePeriodSeconds: 60

# Each pod's volume at /data, for outputs that are files. With no size, it lasts only as long as the pod.
storage:
  size: ""
  className: ""

# More volumes, such as models or certificates.
volumes: []
volumeMounts: []

resources:
  requests: {cpu: "1", memory: 512Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
