# serve run deploy/ray-serve.yaml        on one machine
# serve deploy deploy/ray-serve.yaml     on a running cluster
http_options:
  host: 127.0.0.1 # 0.0.0.0 on a cluster, with TWINSERVE_API_KEY set below
  port: 8000

applications:
  - name: twinserve
    import_path: twinserve.ray_serve:application
    route_prefix: /
    runtime_env:
      env_vars: # any TWINSERVE_* setting
        TWINSERVE_DEVICE: auto # the CPU, unless num_gpus below gives a replica a GPU
    deployments:
      - name: twinserve
        # Ray's default of 5 would cap every batch at 5. twinserve's own admission is the limit.
        max_ongoing_requests: 1024
        max_queued_requests: 512
        ray_actor_options:
          num_cpus: 2 # Ray also makes this the number of torch's threads
          num_gpus: 0 # 1 for a replica on each GPU
        autoscaling_config:
          min_replicas: 2
          max_replicas: 8
          target_ongoing_requests: 16
          upscale_delay_s: 15
          downscale_delay_s: 600
        health_check_period_s: 5
        health_check_timeout_s: 30
        graceful_shutdown_timeout_s: 75
