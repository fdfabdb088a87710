global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: ledgerd
    authorization:
      credentials_file: /run/secrets/metrics-token
    static_configs:
      - targets: ["ledgerd-1:7420", "ledgerd-2:7420"]
  - job_name: projector
    static_configs:
      - targets: ["projector-1:7421", "projector-2:7421"]
