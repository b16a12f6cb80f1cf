# For `literelay relay --listen 127.0.0.1:8080` on the same machine.
rule_files: [alerts.yml]

scrape_configs:
  - job_name: literelay
    static_configs:
      - targets: ["127.0.0.1:8080"]
