# The dashboard as a ConfigMap, labelled for the sidecar of Grafana's Helm chart.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: writerid-dashboard
    files: [dashboards/writerid.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
