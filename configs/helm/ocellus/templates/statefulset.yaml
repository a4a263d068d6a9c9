apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "ocellus.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "ocellus.name" . }}
  # The shards do not depend on each other.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "ocellus.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ocellus.selector" . | nindent 8 }}
      annotations:
        # The checksum makes a change to any of these values start a rolling update.
        checksum/config: {{ list .Values.config .Values.files .Values.secrets | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would first walk through all of the recorded video.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ .Values.imagePullSecrets | toJson }}
      nodeSelector: {{ .Values.nodeSelector | toJson }}
      tolerations: {{ .Values.tolerations | toJson }}
      affinity: {{ .Values.affinity | toJson }}
      containers:
        - name: ocellus
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [ocellus]
          args:
            - run
            - /etc/ocellus/site.yaml
            - --output-dir=/data
            - --shard=$(POD_INDEX)/{{ .Values.replicas }}
            - --http=0.0.0.0:{{ .Values.port }}
          env:
            - name: POD_INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
            - {name: STATE_DIRECTORY, value: /data/state}
          envFrom:
            - secretRef:
                name: {{ .Values.existingSecret | default (include "ocellus.name" .) }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          # The server starts once the models are loaded.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources: {{ .Values.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/ocellus, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "ocellus.name" . }}
        - {name: scratch, emptyDir: {}}
        {{- if not .Values.storage.size }}
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
  {{- if .Values.storage.size }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size | quote }}}
  {{- end }}
