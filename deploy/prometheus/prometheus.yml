# For docker-compose.yml. Looking the services up in DNS finds every replica.
global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [rules.yml]

scrape_configs:
  - job_name: writerid-ink
    dns_sd_configs: [{names: [ink], type: A, port: 9464, refresh_interval: 10s}]
  - job_name: writerid-pages
    dns_sd_configs: [{names: [pages], type: A, port: 9464, refresh_interval: 10s}]
  - job_name: writerid-gateway
    dns_sd_configs: [{names: [gateway], type: A, port: 9464, refresh_interval: 10s}]
