{{- if not .Values.existingSecret }}
{{- $before := lookup "v1" "Secret" .Release.Namespace (include "ocellus.name" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "ocellus.metadata" . | nindent 2 }}
data:
  {{- if not (hasKey .Values.secrets "OCELLUS_HTTP_TOKEN") }}
  OCELLUS_HTTP_TOKEN: {{ dig "data" "OCELLUS_HTTP_TOKEN" (randAlphaNum 32 | b64enc) $before | quote }}
  {{- end }}
  {{- range $name, $value := .Values.secrets }}
  {{- if not (kindIs "string" $value) }}
  {{- fail (printf "secrets.%s: expected text, found a %s: quote it, or use --set-string" $name (kindOf $value)) }}
  {{- end }}
  {{ $name | toJson }}: {{ $value | b64enc | quote }}
  {{- end }}
{{- end }}
