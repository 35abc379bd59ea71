{{/* Helm allows longer names than a StatefulSet can have, and odder ones than a Service. */}}
{{- define "rankloop.name" -}}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,45}$" .Release.Name) }}
{{- fail "The release's name must begin with a letter, and have no dot and at most 46 characters." }}
{{- end -}}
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

{{/* A folder on no shared volume would be the pod's own: no model comes, and events are lost. */}}
{{- define "rankloop.store" -}}
{{- $config := fromToml .Values.config }}
{{- with $config.Error }}{{ fail (print "config is no valid TOML: " .) }}{{ end }}
{{- $store := .Values.store | default $config.store | required "Set config, as with --set-file config=rankloop.toml, or store." }}
{{- $shared := hasPrefix "s3://" $store }}
{{- range $volume := .Values.extraVolumes }}
{{- range $.Values.extraVolumeMounts }}
{{- if and (eq .name $volume.name) (not (pick $volume "emptyDir" "ephemeral")) }}
{{- $shared = or $shared (hasPrefix (print (trimSuffix "/" .mountPath) "/") (print $store "/")) }}
{{- end }}
{{- end }}
{{- end }}
{{- if not $shared }}{{ fail (printf "The store %q is not on S3, nor on a shared volume. Set extraVolumes and extraVolumeMounts." $store) }}{{ end }}
{{- $store }}
{{- end }}
