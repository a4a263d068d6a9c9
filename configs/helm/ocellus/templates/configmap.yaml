apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ocellus.metadata" . | nindent 2 }}
data:
  site.yaml: {{ required "give the pipeline file with --set-file config=site.yaml" .Values.config | toJson }}
  {{- range $name, $text := .Values.files }}
  {{ $name | toJson }}: {{ $text | toJson }}
  {{- end }}
