global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: freshet
    # Docker's DNS gives a service's name an address for each of its containers.
    dns_sd_configs:
      - names: [worker, paramserver, producer, serve]
        type: A
        port: 9464
        refresh_interval: 5s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: role
