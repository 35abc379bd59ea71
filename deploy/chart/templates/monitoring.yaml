{{- $metadata := include "rankloop.metadata" . | fromYaml }}
{{- $_ := set $metadata "name" (include "rankloop.name" .) }}
{{- $_ := merge $metadata.labels .Values.monitoring.labels }}
{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {{- include "rankloop.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      authorization:
        credentials: {name: {{ quote .Values.token.secretName }}, key: {{ quote .Values.token.key }}}
      # A host keeps its name when it restarts, but not its address.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rankloop.name" . }}-dashboard
  {{- include "rankloop.metadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  rankloop-hosts.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
