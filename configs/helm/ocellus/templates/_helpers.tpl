{{/* The name is truncated to leave room for the suffixes that Kubernetes adds in a StatefulSet's labels. */}}
{{- define "ocellus.name" -}}
{{- (contains "ocellus" .Release.Name | ternary .Release.Name (printf "%s-ocellus" .Release.Name)) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "ocellus.selector" -}}
app.kubernetes.io/name: ocellus
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ocellus.metadata" -}}
name: {{ include "ocellus.name" . }}
labels:
  {{- include "ocellus.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
