apiVersion: apps/v1
kind: Deployment
metadata:
  name: writerid-pages
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: pages}
  template:
    metadata:
      labels: {app.kubernetes.io/component: pages}
    spec:
      containers:
        - name: writerid
          args: [worker, pages]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 3Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: writerid-pages
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: pages}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: writerid-pages
spec:
  scaleTargetRef: {name: writerid-pages}
  minReplicaCount: 1
  maxReplicaCount: 24 # the topic's partitions
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: # slowly, because each change pauses the group
          stabilizationWindowSeconds: 600
          policies:
            - {type: Pods, value: 1, periodSeconds: 120}
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: WRITERID_KAFKA
        topic: writerid.pages
        consumerGroup: writerid.pages
        lagThreshold: "30" # a worker
        offsetResetPolicy: earliest
        version: 3.0.0 # of the protocol; Kafka 4 has dropped the oldest
    - type: cpu
      metricType: Utilization
      metadata: {value: "85"}
