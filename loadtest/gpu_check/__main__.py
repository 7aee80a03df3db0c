"""Check serving, real models and training on a GPU, and time it beside transformers and vLLM.

It exits with 1 if a check fails. A missed target is no failure: the targets are for an H100.
"""

import argparse
import os
import sys

PARTS = ("serving", "real-models", "training")


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m loadtest.gpu_check", description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda or cuda:N")
    parser.add_argument("--model", help="a GPT-2 or its folder; by default a random gpt2-large")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--limit", type=int, default=900, help="seconds, after which it stops")
    parser.add_argument("--rehearse", action="store_true", help="a tiny model on the CPU instead")
    options = parser.parse_args()
    if options.limit < 1:
        parser.error("--limit must be at least 1")
    return options


if __name__ == "__main__":
    options = read_options()
    # Triton reads its variable when it is imported, which transformers does.
    os.environ["TRITON_INTERPRET"] = str(int(options.rehearse))
    os.environ |= dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "VLLM_NO_USAGE_STATS"), "1")
    from loadtest.gpu_check.report import run

    sys.exit(run(options))
