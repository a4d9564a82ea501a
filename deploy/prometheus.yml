scrape_configs:
  # One scrape has every JVM of the host, those that have lately ended, and lull itself.
  - job_name: lull
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:7455"]

  # Or else: one target for each JVM that runs, without lull's own metrics. Keep one of the two jobs.
  - job_name: lull-jvms
    honor_labels: true
    http_sd_configs:
      - url: http://127.0.0.1:7455/targets
        refresh_interval: 30s
