apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "rankloop.name" . }}
  {{- include "rankloop.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  # A host that serves nobody must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "rankloop.selector" . | nindent 6 }}
