# GPT2-large on one NVIDIA GPU:
#   docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# gpt2 reads along to steer it. With `--profile adapt` before `up`, `twinserve adapt` first gives
# it heads of its own, once: they stay in a volume, and every later start finds them there.
x-on-gpu: &on-gpu
  build:
    context: .
    args:
      TORCH_INDEX_URL: "" # the default torch, which is the CUDA build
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
        if [ -f /heads/gpt2-large/checkpoint.json ]; then
          export TWINSERVE_HEADS="$${TWINSERVE_HEADS:+$$TWINSERVE_HEADS,}/heads/gpt2-large"
        fi
        exec twinserve "$$@"
      - twinserve
    command: [serve, --model, openai-community/gpt2-large, --device, cuda]

  adapt:
    <<: *on-gpu
    profiles: [adapt]
    init: true
    entrypoint: [sh, -c, '[ -f /heads/gpt2-large/checkpoint.json ] || exec twinserve "$$@"', twinserve]
    command: [adapt, --model, openai-community/gpt2-large, --device, cuda, --out, /heads/gpt2-large]
    healthcheck: { disable: true }

volumes:
  heads:
