# GPT2-large on one NVIDIA GPU:
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# TWINSERVE_MODEL in .env picks another size, which gpt2 reads along to steer. With `--profile adapt`
# before `up`, that model first gets heads of its own, once: later starts find them in a volume.
# With a driver older than 580, set TORCH_CUDA_INDEX_URL in .env to an index of torch's builds for
# a CUDA that the driver runs.
x-on-gpu: &on-gpu
  build:
    context: .
    args:
      TORCH_INDEX_URL: ${TORCH_CUDA_INDEX_URL:-}
  env_file:
    - path: .env
      required: false
  environment:
    TWINSERVE_MODEL: ${TWINSERVE_MODEL:-openai-community/gpt2-large}
  volumes: ["models:/cache", "heads:/heads"]
  deploy:
    resources:
      reservations:
        devices:
          - { driver: nvidia, count: 1, capabilities: [gpu] }

services:
  twinserve:
    <<: *on-gpu
    image: twinserve:cuda
    depends_on:
      check-driver: { condition: service_completed_successfully }
      adapt: { condition: service_completed_successfully, required: false }
    entrypoint:
      - sh
      - -c
      - |
        if [ -f "/heads/$$TWINSERVE_MODEL/checkpoint.json" ]; then
          export TWINSERVE_HEADS="$${TWINSERVE_HEADS:+$$TWINSERVE_HEADS,}/heads/$$TWINSERVE_MODEL"
        fi
        exec twinserve "$$@"
      - twinserve
    command: [serve, --device, cuda]

  # Says once what is wrong, where the server would restart for ever.
  check-driver:
    <<: *on-gpu
    entrypoint:
      - python
      - -c
      - |
        import sys, torch
        if not torch.cuda.is_available():
            sys.exit(
                f"torch {torch.__version__}, built for CUDA {torch.version.cuda}, cannot use the GPU. "
                "If nvidia-smi shows an older CUDA, update the driver, or set TORCH_CUDA_INDEX_URL in "
                ".env to PyTorch's index for that CUDA, such as the one that ends in /whl/cu126, "
                "and run `up --build`."
            )
    healthcheck: { disable: true }

  adapt:
    <<: *on-gpu
    depends_on:
      check-driver: { condition: service_completed_successfully }
    profiles: [adapt]
    init: true
    entrypoint:
      - sh
      - -c
      - |
        out="/heads/$$TWINSERVE_MODEL"
        [ -f "$$out/checkpoint.json" ] || exec twinserve "$$@" --out "$$out"
      - twinserve
    command: [adapt, --device, cuda]
    healthcheck: { disable: true }

volumes:
  heads:
