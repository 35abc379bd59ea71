# A Secret, because the config's notifiers may hold tokens.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "rankloop.name" . }}-config
  {{- include "rankloop.metadata" . | nindent 2 }}
data:
  rankloop.toml: {{ b64enc .Values.config | quote }}
