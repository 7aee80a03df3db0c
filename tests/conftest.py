import os

# Set before the hub's client is imported; servers that the tests start inherit it.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# A developer's own settings must not reach the servers under test.
for name in [name for name in os.environ if name.startswith("TWINSERVE_")]:
    del os.environ[name]
