# What the workers and the gateway share. None sets `replicas`, which is KEDA's to change.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  template:
    spec:
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: writerid}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: writerid
          ports:
            - {name: metrics, containerPort: 9464}
