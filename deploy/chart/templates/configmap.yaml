apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rankloop.name" . }}
  {{- include "rankloop.metadata" . | nindent 2 }}
data:
  rankloop.toml: {{ toJson .Values.config }}
