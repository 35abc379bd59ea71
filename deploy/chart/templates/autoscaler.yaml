{{- if .Values.autoscaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "rankloop.name" . }}
  {{- include "rankloop.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ include "rankloop.name" . }}}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    # Not the whole pod's use, which cannot be judged once a sidecar without a request is injected.
    - type: ContainerResource
      containerResource:
        name: cpu
        container: host
        target: {type: Utilization, averageUtilization: {{ .Values.autoscaling.cpuPercent }}}
  behavior:
    # Loading a new model takes the processor for a moment, which is no reason for more hosts.
    scaleUp: {stabilizationWindowSeconds: 60}
    scaleDown:
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
{{- end }}
