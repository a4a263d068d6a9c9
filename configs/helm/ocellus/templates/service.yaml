# Headless, as each pod has metrics and a page of its own.
apiVersion: v1
kind: Service
metadata:
  {{- include "ocellus.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "ocellus.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.port }}, targetPort: http}
