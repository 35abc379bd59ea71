apiVersion: v1
kind: Service
metadata:
  name: {{ include "rankloop.name" . }}
  {{- include "rankloop.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "rankloop.selector" . | nindent 4 }}
  ports: [{name: http, port: {{ .Values.service.port }}, targetPort: http}]
---
# Gives each host a name, as for a call of its /flush.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "rankloop.name" . }}-pods
  {{- include "rankloop.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "rankloop.selector" . | nindent 4 }}
  ports: [{name: http, port: 8080, targetPort: http}]
