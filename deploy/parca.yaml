# Add this to Parca's own settings.
scrape_configs:
  - job_name: lull
    scrape_interval: 60s
    http_sd_configs:
      - url: http://127.0.0.1:7455/targets
        refresh_interval: 30s
    profiling_config:
      pprof_config:
        memory: {enabled: true, path: /debug/pprof/heap}
        block: {enabled: false}
        goroutine: {enabled: false}
        mutex: {enabled: false}
        process_cpu: {enabled: false}
