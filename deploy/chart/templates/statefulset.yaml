apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "rankloop.name" . }}
  {{- include "rankloop.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  serviceName: {{ include "rankloop.name" . }}-pods
  podManagementPolicy: Parallel
  # Java is slow at first, so an upgrade lets each new host warm up before it stops the next.
  minReadySeconds: 10
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {{- include "rankloop.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "rankloop.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/config" (sha256sum .Values.config)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.name | default (include "rankloop.name" .) }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      # After SIGTERM a host may need 45 s to finish its requests and ship its events.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 60 }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "rankloop.selector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: host
          image: {{ required "Set image to your build of the Dockerfile's target \"host\"." .Values.image | quote }}
          command: [java, -jar, /opt/rankloop/rankloop.jar, serve]
          args:
            - --host=0.0.0.0
            - --port=8080
            - --id=$(POD_NAME).{{ .Release.Namespace }}
            - {{ print "--store=" (include "rankloop.store" . | replace "$" "$$") | quote }}
            {{- if .Values.config }}
            - --config=/etc/rankloop/rankloop.toml
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: XDG_CACHE_HOME, value: /var/lib/rankloop/cache}
            - {name: XDG_STATE_HOME, value: /var/lib/rankloop/state}
            # On Linux 6.12 and later, Java 17 may miss the limit and size its heap by the node.
            - name: MEMORY_LIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory}}
            - name: JDK_JAVA_OPTIONS
              value: {{ print "-XX:MaxRAM=$(MEMORY_LIMIT) " .Values.javaOptions | quote }}
            - name: RANKLOOP_TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ required "Set token.secretName to a Secret with the callers' token." .Values.token.secretName | quote }}
                  key: {{ quote .Values.token.key }}
            {{- with .Values.redis.secretName }}
            - name: RANKLOOP_REDIS
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ quote $.Values.redis.key }}}}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          envFrom: {{ toJson .Values.envFrom }}
          ports: [{name: http, containerPort: 8080}]
          # /ready needs neither a model nor the store, so no outage of those restarts a host.
          startupProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: {{ .Values.readinessPath }}, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop: {sleep: {seconds: {{ .Values.drainSeconds }}}}
          resources: {{ toJson .Values.resources }}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: spool, mountPath: /var/lib/rankloop}
            - {name: config, mountPath: /etc/rankloop, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, secret: {secretName: {{ include "rankloop.name" . }}-config}}
        - {name: tmp, emptyDir: {}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: spool}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.spool.size }}}}
        {{- with .Values.spool.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
