# The text of the pipeline file. Give it with --set-file config=site.yaml.
config: ""
# Small text files to put beside the pipeline file, such as model cards and labels, keyed by file name.
files: {}
# The number of pods. The sources are divided among them.
replicas: 1

# Environment variables that the pipeline file refers to as ${NAME}. They are stored in a Secret.
# OCELLUS_HTTP_TOKEN protects the live page's images; a random token is generated unless you set one here.
secrets: {}
# The name of a Secret of your own to use instead. It must hold OCELLUS_HTTP_TOKEN.
existingSecret: ""

image:
  repository: ocellus
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The HTTP port for the metrics, the probes and the live page.
port: 8080
# How long a stopping pod may take to finish writing its outputs.
terminationGracePeriodSeconds: 60

# Each pod's volume at /data, for its output files and its state. With the size "", it is deleted with the pod.
storage:
  size: 10Gi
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
