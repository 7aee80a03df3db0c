# GPT2-large on one NVIDIA GPU:
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# TWINSERVE_MODEL in .env picks another size, which gpt2 reads along to steer. With `--profile adapt`
# before `up`, that model first gets heads of its own, once: later starts find them in a volume.
x-on-gpu: &on-gpu
  build:
    context: .
    args:
      TORCH_INDEX_URL: "" # the default torch, which is the CUDA build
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

  adapt:
    <<: *on-gpu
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
