# The service is headless because each pod has its own metrics and live page.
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
