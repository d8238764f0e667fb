apiVersion: 1
providers:
  - name: writerid
    type: file
    options: {path: /etc/grafana/dashboards}
