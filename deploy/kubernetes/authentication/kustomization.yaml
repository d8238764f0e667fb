# TLS and passwords for Kafka (SCRAM-SHA-512) and Redis, from a Secret that you create:
#   kubectl create secret generic writerid-credentials --from-file=kafka-username --from-file=kafka-password \
#       --from-file=kafka-ca --from-file=store-password --from-file=store-ca
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [keda.yaml]
patches:
  - {path: pod.yaml, target: {kind: Deployment|Job}}
  - target: {kind: ScaledObject, name: writerid-(ink|pages)}
    patch: |-
      - {op: add, path: /spec/triggers/0/metadata/sasl, value: scram_sha512}
      - {op: add, path: /spec/triggers/0/metadata/tls, value: enable}
      - {op: add, path: /spec/triggers/0/authenticationRef, value: {name: writerid-kafka}}
