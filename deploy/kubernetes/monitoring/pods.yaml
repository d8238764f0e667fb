apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: writerid
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: writerid}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      relabelings: # the job names that the rules expect
        - sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: writerid-$1
