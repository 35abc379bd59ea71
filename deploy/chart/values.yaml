# Required: the Dockerfile's target "host", in your registry, with its tag or digest.
image: ""
imagePullSecrets: []

# The text of rankloop.toml, as from --set-file config=rankloop.toml.
config: ""
# Wins over the config's store, and will do without a config. A folder needs extraVolumeMounts.
store: ""

# Required: a Secret of yours with the token that callers must send.
token:
  secretName: ""
  key: token
# A Secret of yours with the address of the Redis for guests' history: redis://:PASSWORD@HOST:PORT.
redis:
  secretName: ""
  key: url

# As in a container's spec: for AWS_REGION, say, and a Secret with S3's keys.
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []

serviceAccount:
  # An existing one. If this is empty, the chart makes one with these annotations, as for an IAM role.
  name: ""
  annotations: {}

service:
  type: ClusterIP
  port: 8080
  annotations: {}

# Use /health if callers need a model, as for /score and /search.
readinessPath: /ready
# How long a host that is to stop goes on serving, while load balancers drop it.
drainSeconds: 15
maxUnavailable: 1

# The number of hosts without autoscaling.
replicas: 2
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  # Of the processor time that a host requests.
  cpuPercent: 60

# There is no limit on the processor, because throttling shows in the slowest searches.
resources:
  requests: {cpu: 1, memory: 2Gi}
  limits: {memory: 2Gi}
# The heap's share of the memory limit. The rest is for Java itself, its threads and its buffers.
javaOptions: -XX:+UseG1GC -XX:MaxRAMPercentage=65 -XX:+ExitOnOutOfMemoryError

# Each host's volume: its model, its snapshot, and all events while the store is down.
# Kubernetes does not let an upgrade change these.
spool:
  size: 10Gi
  storageClassName: ""

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# The image's user. On OpenShift, which chooses the ids itself, set the three ids to null.
podSecurityContext:
  runAsUser: 50000
  runAsGroup: 50000
  fsGroup: 50000
  # Else each start of a host would first go through every file of a store on a volume.
  fsGroupChangePolicy: OnRootMismatch

monitoring:
  podMonitor: false
  rules: false
  dashboard: false
  # For the PodMonitor and the PrometheusRule, if your Prometheus selects those by label.
  labels: {}
