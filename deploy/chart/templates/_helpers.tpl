{{/* A StatefulSet's name may have 52 characters, and a release's 53. */}}
{{- define "rankloop.name" -}}
{{- if gt (len .Release.Name) 46 }}{{ fail "The release's name may have 46 characters at most." }}{{ end -}}
{{ .Release.Name }}-hosts
{{- end }}

{{- define "rankloop.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "rankloop.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "rankloop.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* A folder that no volume covers would be the pod's own, with no model in it. */}}
{{- define "rankloop.store" -}}
{{- $config := fromToml .Values.config }}
{{- with $config.Error }}{{ fail (print "config is no valid TOML: " .) }}{{ end }}
{{- $store := .Values.store | default $config.store | required "Set config, as with --set-file config=rankloop.toml, or store." }}
{{- $shared := hasPrefix "s3://" $store }}
{{- range .Values.extraVolumeMounts }}
{{- $shared = or $shared (hasPrefix (print (trimSuffix "/" .mountPath) "/") (print $store "/")) }}
{{- end }}
{{- if not $shared }}{{ fail (printf "The store %q is not on S3, nor below one of extraVolumeMounts." $store) }}{{ end }}
{{- $store }}
{{- end }}
