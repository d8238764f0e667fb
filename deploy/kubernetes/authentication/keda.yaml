apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: writerid-kafka
spec:
  secretTargetRef:
    - {parameter: username, name: writerid-credentials, key: kafka-username}
    - {parameter: password, name: writerid-credentials, key: kafka-password}
    - {parameter: ca, name: writerid-credentials, key: kafka-ca}
