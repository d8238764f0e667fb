apiVersion: batch/v1
kind: Job
metadata:
  name: writerid-topics
spec:
  ttlSecondsAfterFinished: 60 # a Job cannot be changed, so it must be gone before the next apply
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: writerid
          args: [topics, create, --partitions, "24", --replicas, "3"]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
